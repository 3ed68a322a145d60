//! Knows the file of each failing test, so that pytest need not start on a tree that lacks it.

use std::collections::HashMap;
use std::path::Path;

use crate::blame::run::Run;
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;

/// For each test id, its file and the commit on which it failed.
#[derive(Default)]
pub struct Homes(HashMap<String, (String, Commit)>);

impl Homes {
    pub fn learn(&mut self, run: &Run, commit: &Commit) {
        for (id, fault) in run
            .failures()
            .filter(|(id, _)| run.tests[*id].process.is_some())
        {
            // An inherited test reports the file of its base class, which says nothing of where it is collected.
            if let (Some((module, _)), Some(file)) = (id.split_once("::"), &fault.file)
                && Path::new(file).ends_with(module)
            {
                self.0
                    .entry(id.clone())
                    .or_insert_with(|| (file.clone(), commit.clone()));
            }
        }
    }

    /// A file counts only if git held it where the test failed: a generated one may appear in any tree.
    pub fn are_all_missing(&self, ids: &[String], commit: &Commit, store: &Store) -> Result<bool> {
        let homes: Option<HashMap<_, _>> = ids
            .iter()
            .map(|id| self.0.get(id).map(|(file, origin)| (file, origin)))
            .collect();
        let Some(homes) = homes else { return Ok(false) };
        for (file, origin) in homes {
            if store.file(commit, file)?.is_some() || store.file(origin, file)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
