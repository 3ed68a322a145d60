//! Warns of merges that are clean only through `merge=union`, an attribute that GitHub ignores.

use std::collections::BTreeSet;
use std::path::Path;

use super::change_set::{CANDIDATE, ChangeSet};
use super::report::{Report, SiblingStatus};
use crate::error::Result;
use crate::git::store::Merge;
use crate::github::site::{Hosts, Site};
use crate::text;

const EXAMPLES: usize = 3;

impl ChangeSet<'_> {
    /// A note for the candidate's report, if GitHub will see a conflict where git saw none.
    pub fn note_on_union(&mut self, report: &Report) -> Result<Option<String>> {
        let is_on_github = Site::detect(Some(self.gate.repo()), Hosts::OnlyGithub)?.is_some();
        if !is_on_github || !self.edits_near_union_attribute()? {
            return Ok(None);
        }
        let Some(solo) = self.composer.solo(CANDIDATE)?.clean() else {
            return Ok(None);
        };

        let mut names = vec![&report.base.name];
        let mut pairs = vec![(&report.base.commit, &report.candidate.commit)];
        for sibling in &report.siblings {
            if sibling.status == SiblingStatus::Tested {
                names.push(&sibling.change.name);
                pairs.push((&solo.id, &sibling.change.commit));
            }
        }

        let mut conflicts = Vec::new();
        let merges = self
            .gate
            .store
            .merge_without_union(&self.base.commit, &pairs)?;
        for (name, merge) in names.into_iter().zip(merges) {
            if let Merge::Conflict(paths) = merge {
                conflicts.push(format!("{name} (in {})", text::some_of(&paths, EXAMPLES)));
            }
        }

        if conflicts.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "This change merges with {} only through `merge=union`. GitHub ignores that \
             attribute, and will see a conflict.",
            text::some_of(&conflicts, EXAMPLES)
        )))
    }

    /// Whether an attributes file above one of the candidate's edits mentions the union driver.
    /// That is rare, and is found out without starting git.
    fn edits_near_union_attribute(&mut self) -> Result<bool> {
        let mut folders = BTreeSet::new();
        for edit in self.composer.edits(CANDIDATE)? {
            let above = Path::new(&edit.path).ancestors().skip(1);
            folders.extend(above.map(Path::to_owned));
        }

        for folder in folders {
            let path = folder.join(".gitattributes");
            let file = self
                .gate
                .store
                .file(&self.base.commit, &path.to_string_lossy())?;
            if file.is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains("merge=union")) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
