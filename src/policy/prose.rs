//! Which files are prose, such as a changelog that every change adds a line to.

use std::path::Path;

use globset::GlobSet;

use super::schema::Siblings;
use crate::error::Result;
use crate::text;

const USUAL_NAMES: [&str; 5] = ["CHANGELOG", "CHANGES", "NEWS", "HISTORY", "AUTHORS"];

#[derive(Clone, Default)]
pub enum Prose {
    #[default]
    Usual,
    Listed(GlobSet),
}

impl Prose {
    /// A pattern without a slash matches in every folder.
    pub fn of(siblings: &Siblings) -> Result<Self> {
        let Some(patterns) = &siblings.prose else {
            return Ok(Self::Usual);
        };

        let anywhere = |pattern: &String| {
            if pattern.contains('/') {
                pattern.clone()
            } else {
                format!("**/{pattern}")
            }
        };
        let patterns: Vec<String> = patterns.iter().map(anywhere).collect();
        let globs = text::path_globs(&patterns).map_err(|error| error.within("siblings.prose"))?;

        Ok(Self::Listed(globs))
    }

    pub fn includes(&self, path: &str) -> bool {
        match self {
            Self::Listed(globs) => globs.is_match(path),
            Self::Usual => is_usual(Path::new(path)),
        }
    }
}

fn is_usual(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();

    match path.extension().and_then(|extension| extension.to_str()) {
        Some("md" | "rst") => true,
        None | Some("txt") => USUAL_NAMES.iter().any(|usual| name.starts_with(usual)),
        Some(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_not_prose_whatever_its_name() {
        for path in ["docs/a.md", "a.rst", "CHANGES", "pkg/CHANGELOG-2.txt"] {
            assert!(Prose::Usual.includes(path), "{path}");
        }
        for path in ["HISTORY.py", "requirements.txt", "NEWS/feed.py"] {
            assert!(!Prose::Usual.includes(path), "{path}");
        }
    }

    #[test]
    fn a_list_takes_the_place_of_the_usual_files() {
        let siblings = Siblings {
            prose: Some(vec!["*.adoc".to_owned()]),
            ..Siblings::default()
        };
        let prose = Prose::of(&siblings).unwrap();

        assert!(prose.includes("docs/a.adoc") && !prose.includes("a.md"));
    }
}
