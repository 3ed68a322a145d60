//! pytest as a [`Runner`].

use std::path::PathBuf;

use super::command::{self, Settings};
use super::session::Session;
use super::spelling::Spelling;
use crate::blame::run::Run;
use crate::blame::{RunnerId, Selection};
use crate::cache::key::Fingerprint;
use crate::environment::PreparedTree;
use crate::error::Result;
use crate::runner::interface::{Job, Runner};
use crate::text::escape;

pub struct Pytest {
    id: RunnerId,
    settings: Settings,
    /// The user's own checkout.
    checkout: PathBuf,
}

impl Pytest {
    pub fn new(id: RunnerId, settings: Settings, checkout: PathBuf) -> Self {
        Self {
            id,
            settings,
            checkout,
        }
    }
}

impl Runner for Pytest {
    fn id(&self) -> RunnerId {
        self.id
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.settings)
    }

    fn project(&self) -> Option<&str> {
        Some(&self.settings.directory)
    }

    fn can_select(&self, _selection: &Selection) -> bool {
        true
    }

    fn run(&self, job: &Job<'_>, run: &mut Run) -> Result<()> {
        let spelling = Spelling {
            runner: self.id,
            folder: self
                .settings
                .ids_start_at_top
                .then(|| self.settings.directory.clone()),
        };
        let session = Session {
            runner: self.id,
            spelling,
            settings: &self.settings,
            checkout: &self.checkout,
            job,
        };
        session.run(run)
    }

    fn command_for_people(&self, tree: &PreparedTree) -> Option<String> {
        let folder = self.settings.folder_in(tree);
        let python = tree.overlay.as_ref()?.python();

        let mut words = vec![
            python.to_string_lossy().into_owned(),
            "-m".to_owned(),
            "pytest".to_owned(),
        ];
        words.extend(command::ignore_inner_projects(tree));
        words.extend(self.settings.args());
        Some(format!(
            "cd {} && {}",
            escape::shell(&folder.to_string_lossy()),
            escape::shell_line(&words)
        ))
    }
}
