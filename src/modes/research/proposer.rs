//! Asks the proposer for hypotheses.

use std::thread;

use super::brief::{self, Role};
use super::hypothesis::{self, Hypothesis};
use super::program::Program;
use super::settings::Settings;
use super::workspace::{Launcher, Workspace};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::sys::console;
use crate::text::{count, first_line};

/// What the threads that ask the proposer share.
struct Question<'a> {
    launcher: Launcher<'a>,
    commit: &'a Commit,
    program: &'a Program,
    proposer: &'a str,
    timeout: u64,
}

/// Asks in all the roles at once. Without a proposer there are no hypotheses.
pub fn ask_for_hypotheses(
    workspace: &Workspace<'_>,
    program: &Program,
    roles: &[Role],
    settings: &Settings,
) -> Result<Vec<Hypothesis>> {
    let Some(proposer) = &settings.proposer else {
        return Ok(Vec::new());
    };
    let question = &Question {
        launcher: workspace.launcher(),
        commit: &workspace.head,
        program,
        proposer,
        timeout: settings.proposer_timeout,
    };

    let answers = thread::scope(|scope| {
        let mut threads = Vec::new();
        for role in roles {
            threads.push(scope.spawn(move || question.ask_as(*role)));
        }

        let mut answers = Vec::new();
        for thread in threads {
            match thread.join() {
                Ok(answer) => answers.extend(answer?),
                Err(_) => return Err(Error::new("a proposer's thread crashed")),
            }
        }
        Ok(answers)
    })?;

    Ok(without_repeats(answers))
}

impl Question<'_> {
    /// A proposer that fails is reported, and gives no hypotheses.
    fn ask_as(&self, role: Role) -> Result<Vec<Hypothesis>> {
        // The roles run at the same time, so each needs a scratch tree of its own.
        let slot = self.launcher.new_slot()?;
        let brief = brief::for_hypotheses(self.program, role);
        let answer = self
            .launcher
            .run(&slot, self.commit, self.timeout, |tree| {
                tree.shell(self.proposer).input(brief)
            })?;

        let mut hypotheses = Vec::new();
        let summary = match answer {
            Ok(ended) => {
                hypotheses = hypothesis::in_answer(&ended.stdout);
                count(hypotheses.len(), "idea")
            }
            Err(failure) => format!("the proposer {}", first_line(&failure.description)),
        };

        console::say(format!("research: as {}: {summary}", role.name()));
        Ok(hypotheses)
    }
}

fn without_repeats(hypotheses: Vec<Hypothesis>) -> Vec<Hypothesis> {
    let mut unique: Vec<Hypothesis> = Vec::new();
    for hypothesis in hypotheses {
        let is_repeat = unique
            .iter()
            .any(|earlier| earlier.description == hypothesis.description);
        if !is_repeat {
            unique.push(hypothesis);
        }
    }
    unique
}
