//! Finds the report files that one run of a discipline wrote.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::junit::{self, Report};
use crate::error::{Error, Result};
use crate::sys::files;
use crate::text;

const REPORT_LIMIT: u64 = 64 << 20;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub struct ReportFiles<'a> {
    tree: &'a Path,
    /// A path or a glob.
    pattern: &'a str,
    /// The matching files that were there before the run and still are, with their size and time.
    leftovers: HashMap<PathBuf, Option<(u64, Duration)>>,
}

impl<'a> ReportFiles<'a> {
    /// Removes reports that were committed or carried, which would be read as this run's.
    pub fn clear(tree: &'a Path, pattern: &'a str) -> Result<Self> {
        let mut reports = Self {
            tree,
            pattern,
            leftovers: HashMap::new(),
        };

        for path in reports.matching()? {
            // A glob can also match a file that the project needs, as `*.xml` does `pom.xml`.
            let is_report = path == tree.join(pattern) || read_file(&path).is_ok();
            if is_report && is_inside(&path, tree) {
                files::remove(&path)?;
            } else {
                let stamp = files::stamp(&path);
                reports.leftovers.insert(path, stamp);
            }
        }

        Ok(reports)
    }

    /// The files' cases as one report, or `None` if the run wrote no file.
    pub fn read(&self) -> Result<Option<Report>> {
        let mut paths = self.matching()?;
        paths.retain(|path| self.leftovers.get(path) != Some(&files::stamp(path)));
        if paths.is_empty() {
            return Ok(None);
        }

        let mut whole = Report::default();
        for path in paths {
            let part = read_file(&path).map_err(|error| {
                error.within(format!("its report {} is malformed", files::name_of(&path)))
            })?;
            whole.cases.extend(part.cases);
            whole.has_uncounted_error |= part.has_uncounted_error;
        }

        Ok(Some(whole))
    }

    /// In the order of their names.
    fn matching(&self) -> Result<Vec<PathBuf>> {
        let literal = self.tree.join(self.pattern);
        if literal.is_file() {
            return Ok(vec![literal]);
        }

        let Some(first_wildcard) = self.pattern.find(WILDCARDS) else {
            return Ok(Vec::new());
        };

        // Only the part of the tree that can match is searched, since build folders are large.
        let fixed_length = self.pattern[..first_wildcard]
            .rfind('/')
            .map_or(0, |slash| slash + 1);
        let (folder, glob) = self.pattern.split_at(fixed_length);
        let folder = self.tree.join(folder);
        let depth = if glob.contains("**") {
            usize::MAX
        } else {
            glob.split('/').count()
        };

        let matcher = text::path_globs(&[glob])?;
        let entries = WalkDir::new(&folder).max_depth(depth).sort_by_file_name();

        let mut paths = Vec::new();
        for entry in entries.into_iter().flatten() {
            let relative = entry.path().strip_prefix(&folder);
            if relative.is_ok_and(|path| matcher.is_match(path)) && entry.path().is_file() {
                paths.push(entry.into_path());
            }
        }

        Ok(paths)
    }
}

/// A link may lead out of the tree, and nothing is removed there.
fn is_inside(path: &Path, tree: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.is_some_and(|folder| folder.starts_with(tree))
}

fn read_file(path: &Path) -> Result<Report> {
    let Some(bytes) = files::read(path, REPORT_LIMIT)? else {
        return Err(Error::new("it is gone"));
    };

    junit::parse(&junit::decode(&bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_report(tree: &Path, path: &str) {
        let xml = format!("<testsuite><testcase name='{path}'/></testsuite>");
        files::write(&tree.join(path), xml).unwrap();
    }

    fn case_names(reports: &ReportFiles<'_>) -> Vec<String> {
        let report = reports.read().unwrap().unwrap_or_default();
        report.cases.into_iter().map(|case| case.name).collect()
    }

    #[test]
    fn a_glob_reads_the_matching_files_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let tree = folder.path().canonicalize().unwrap();

        let reports = ReportFiles::clear(&tree, "./*/out/**/T-*.xml").unwrap();
        for path in ["b/out/T-1.xml", "a/out/x/T-2.xml", "a/out/U.xml", "T-3.xml"] {
            write_report(&tree, path);
        }

        assert_eq!(case_names(&reports), ["a/out/x/T-2.xml", "b/out/T-1.xml"]);
    }

    #[test]
    fn old_reports_are_removed_and_other_matching_files_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let tree = folder.path().canonicalize().unwrap();
        write_report(&tree, "old.xml");
        files::write(&tree.join("pom.xml"), "<project/>").unwrap();

        let reports = ReportFiles::clear(&tree, "*.xml").unwrap();
        assert!(reports.read().unwrap().is_none());
        assert!(tree.join("pom.xml").exists());

        write_report(&tree, "new.xml");
        assert_eq!(case_names(&reports), ["new.xml"]);
    }
}
