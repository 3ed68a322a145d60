//! Knows the file of each failing test, so that no runner is started on a tree that lacks it.

use std::collections::HashMap;
use std::path::Path;

use crate::blame::TestId;
use crate::blame::run::Run;
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;

struct TestFile {
    path: String,
    /// A commit on which the test failed.
    seen_on: Commit,
}

#[derive(Default)]
pub struct TestFiles(HashMap<TestId, TestFile>);

impl TestFiles {
    pub fn learn(&mut self, run: &Run, commit: &Commit) {
        for (id, fault) in run.failures() {
            if !id.is_test_of_suite() || self.0.contains_key(id) {
                continue;
            }

            // An inherited test reports the file of its base class, which is not where it is collected.
            if let Some(path) = &fault.file
                && Path::new(path).ends_with(id.group())
            {
                self.0.insert(
                    id.clone(),
                    TestFile {
                        path: path.clone(),
                        seen_on: commit.clone(),
                    },
                );
            }
        }
    }

    /// A file counts as missing only if git held it where the test failed. A generated file may
    /// appear in any tree.
    pub fn are_all_missing(&self, ids: &[TestId], commit: &Commit, store: &Store) -> Result<bool> {
        let mut files = HashMap::new();
        for id in ids {
            let Some(file) = self.0.get(id) else {
                return Ok(false);
            };
            files.insert(&file.path, &file.seen_on);
        }

        for (path, seen_on) in files {
            if store.file(commit, path)?.is_some() || store.file(seen_on, path)?.is_none() {
                return Ok(false);
            }
        }

        Ok(true)
    }
}
