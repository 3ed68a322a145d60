//! `--repair`: replaces the targets of links, and leaves every other byte as it is.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::issue::Issue;
use super::report::Repair;
use crate::error::{Error, Result};
use crate::sys::files;

#[derive(Default)]
pub struct Repaired {
    pub repairs: Vec<Repair>,
    /// A note for each file that had to be left as it was.
    pub failures: Vec<String>,
}

struct Edit {
    span: Range<usize>,
    repair: Repair,
}

impl Edit {
    /// `None` for an issue that has no fix.
    fn for_issue(issue: &Issue) -> Option<Self> {
        Some(Self {
            span: issue.span.clone()?,
            repair: Repair {
                file: issue.file.clone(),
                line: issue.line,
                from: issue.target.clone()?,
                to: issue.fix.clone()?,
            },
        })
    }
}

pub fn apply(root: &Path, issues: &[Issue]) -> Repaired {
    let mut edits_by_file: BTreeMap<&str, Vec<Edit>> = BTreeMap::new();
    for issue in issues {
        if let Some(edit) = Edit::for_issue(issue) {
            edits_by_file.entry(&issue.file).or_default().push(edit);
        }
    }

    let mut repaired = Repaired::default();
    for (file, edits) in edits_by_file {
        match repair_file(&root.join(file), edits) {
            Ok(repairs) => repaired.repairs.extend(repairs),
            Err(error) => repaired
                .failures
                .push(format!("`{file}` was not repaired: {error}")),
        }
    }
    repaired
}

fn repair_file(path: &Path, mut edits: Vec<Edit>) -> Result<Vec<Repair>> {
    let saved = files::require_text(path)?;
    let mut content = saved.raw.clone();

    // Working from the end keeps the spans of the remaining edits valid.
    edits.sort_by_key(|edit| Reverse(edit.span.start));

    let mut repairs = Vec::new();
    for Edit { span, repair } in edits {
        if content.get(span.clone()) != Some(&repair.from) {
            return Err(Error::new("it changed while it was being checked"));
        }
        content.replace_range(span, &repair.to);
        repairs.push(repair);
    }

    files::save(path, saved.encode(&content))?;

    repairs.reverse();
    Ok(repairs)
}
