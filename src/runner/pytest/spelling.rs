//! Turns pytest's node ids, which start at its rootdir, into the ids of a report.

use crate::blame::{RunnerId, TestId};
use crate::python::layout;

/// How the ids of one project are spelled.
#[derive(Debug, Clone)]
pub struct Spelling {
    pub runner: RunnerId,
    /// The project's folder, if its ids start at the top of the repository.
    pub folder: Option<String>,
}

impl Spelling {
    /// The id of a failure of this project that none of its tests accounts for.
    pub fn suite(&self) -> TestId {
        TestId::suite_in(self.runner, self.folder.as_deref().unwrap_or_default())
    }

    /// `root` is pytest's rootdir, from the top of the repository.
    pub fn id(&self, root: &str, node_id: &str) -> TestId {
        match self.folder {
            Some(_) => TestId::parse(
                self.runner,
                &layout::join(&layout::normalize(root), node_id),
            ),
            None => TestId::parse(self.runner, node_id),
        }
    }

    /// The file of a test, from the top of the repository.
    pub fn path(&self, root: &str, id: &TestId) -> String {
        match self.folder {
            Some(_) => id.group().to_owned(),
            None => layout::join(&layout::normalize(root), id.group()),
        }
    }
}
