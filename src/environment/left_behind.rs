//! Finds the ignored files of the checkout that the message of a failure names.

use std::path::{Path, PathBuf};

use super::ignored;
use crate::python::layout;

/// A file or folder that git ignores.
#[derive(Debug)]
pub struct Ignored {
    pub checkout: PathBuf,
    /// From the top of the repository.
    pub path: PathBuf,
}

impl Ignored {
    fn holds(&self, path: &str) -> bool {
        Path::new(path).starts_with(&self.path)
            && self.checkout.join(path).exists()
            && !ignored::is_marked_as_junk(&self.checkout.join(&self.path))
    }
}

/// The paths in `message` that are ignored. A relative one may start in any of `folders`.
pub fn named_in(message: &str, folders: &[String], ignored: &[Ignored]) -> Vec<String> {
    let mut found = Vec::new();

    for name in possible_paths(message) {
        let in_folders = folders.iter().map(|folder| layout::join(folder, &name));
        for path in std::iter::once(name.clone()).chain(in_folders) {
            if ignored.iter().any(|entry| entry.holds(&path)) {
                found.push(path);
            }
        }
    }
    found
}

/// Every way to read a word of the message as a path or as a module. The tree's own path comes
/// before an absolute one, so each of its endings counts.
fn possible_paths(message: &str) -> Vec<String> {
    let is_separator = |c: char| c.is_whitespace() || "'\"`()[]<>,:;=".contains(c);

    let mut paths = Vec::new();
    for word in message.split(is_separator) {
        let word = layout::normalize(word.trim_end_matches('.'));
        let names: Vec<&str> = word.split('/').collect();
        for first in 0..names.len() {
            paths.push(names[first..].join("/"));
        }

        if names.len() == 1 {
            paths.push(format!("{}.py", word.replace('.', "/")));
        }
    }

    // A bare word such as "build" is more likely prose, unless it is in quotes.
    paths.retain(|path| path.contains(['/', '.']) || message.contains(&format!("{path}'")));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::files;

    #[test]
    fn paths_and_modules_are_found_but_not_prose() {
        let checkout = tempfile::tempdir().unwrap();
        for path in ["data/a.csv", "api/.env", "local.py"] {
            files::write(&checkout.path().join(path), "").unwrap();
        }
        let ignored = ["data", "api/.env", "local.py"].map(|path| Ignored {
            checkout: checkout.path().to_owned(),
            path: path.into(),
        });

        for (message, expected) in [
            (
                "No such file: '/tmp/my tree/data/a.csv'",
                &["data/a.csv"][..],
            ),
            ("cannot open ./.env.", &["api/.env"]),
            ("No module named 'local'", &["local.py"]),
            ("No such file: 'data/b.csv'", &[]),
            ("the data is wrong", &[]),
        ] {
            assert_eq!(named_in(message, &["api".to_owned()], &ignored), expected);
        }
    }
}
