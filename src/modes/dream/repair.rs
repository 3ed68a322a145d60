//! `--repair`: rewrites link targets, and not a byte besides.

use std::collections::BTreeMap;
use std::path::Path;

use super::report::{Issue, Repair};
use crate::error::{Error, Result};
use crate::sys::files;

/// Gives what was repaired, and why any file could not be.
pub fn apply(root: &Path, issues: &[Issue]) -> (Vec<Repair>, Vec<String>) {
    let mut by_file: BTreeMap<&str, Vec<&Issue>> = BTreeMap::new();
    issues
        .iter()
        .filter(|issue| issue.fix.is_some())
        .for_each(|issue| by_file.entry(&issue.file).or_default().push(issue));
    let (mut repairs, mut failures) = (Vec::new(), Vec::new());
    for (file, issues) in by_file {
        match repair_file(&root.join(file), issues) {
            Ok(done) => repairs.extend(done),
            Err(error) => failures.push(format!("`{file}` was not repaired: {error}")),
        }
    }
    (repairs, failures)
}

fn repair_file(path: &Path, mut issues: Vec<&Issue>) -> Result<Vec<Repair>> {
    let text = files::require_text(path)?;
    let (mut content, mut repairs) = (text.raw.clone(), Vec::new());
    // From the end, so that the earlier places stay true.
    issues.sort_by_key(|issue| std::cmp::Reverse(issue.place.as_ref().map(|place| place.start)));
    for issue in issues {
        let (Some(place), Some(from), Some(to)) =
            (issue.place.clone(), issue.target.clone(), issue.fix.clone())
        else {
            continue;
        };
        if content.get(place.clone()) != Some(&from) {
            return Err(Error::new("it changed while it was being checked"));
        }
        content.replace_range(place, &to);
        repairs.insert(
            0,
            Repair {
                file: issue.file.clone(),
                line: issue.line,
                from,
                to,
            },
        );
    }
    files::save(path, text.encode(&content)).map(|()| repairs)
}
