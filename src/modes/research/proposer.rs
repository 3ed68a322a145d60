//! Asks the proposer for hypotheses, and refuses one that cannot be started.

use std::thread;

use super::brief::{self, Role};
use super::hypothesis::{self, Hypothesis};
use super::program::Program;
use super::settings::Settings;
use super::workspace::{CommandFailure, Launcher, Workspace};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::sys::console;
use crate::text::{count, escape, first_line, last_lines};

const HOW_TO_MEND: &str = "install it, or correct --proposer or `research.proposer`; \
    it runs in a copy of the last commit, so a script that is not committed needs its full path";

/// What the threads that ask the proposer share.
struct Question<'a> {
    launcher: Launcher<'a>,
    commit: &'a Commit,
    program: &'a Program,
    proposer: &'a str,
    timeout: u64,
}

/// Fails if the proposer's first word is no command. The shell is asked, in a scratch tree, because
/// the word may be a keyword, a script of the project or a program in its environment.
pub fn require_present(workspace: &Workspace<'_>, settings: &Settings) -> Result<()> {
    let words = settings.proposer.as_deref().and_then(shlex::split);
    let Some(name) = words.as_ref().and_then(|words| words.first()) else {
        return Ok(());
    };

    // Anything but a plain name or path shows what it is only when it runs.
    if !name
        .chars()
        .all(|c| c.is_alphanumeric() || "_-./".contains(c))
    {
        return Ok(());
    }

    let lookup = format!("command -v -- {} || exit 127", escape::shell(name));
    match workspace.edit(&workspace.head, &lookup, "", settings.proposer_timeout)? {
        Err(failure) if failure.could_not_start => {
            Err(Error::new(format!("the proposer `{name}` is not found")).hint(HOW_TO_MEND))
        }
        _ => Ok(()),
    }
}

pub fn cannot_start(failure: &CommandFailure) -> Error {
    let reason = last_lines(&failure.description, 1);
    Error::new(format!("the proposer cannot be started: {reason}")).hint(HOW_TO_MEND)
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
            Err(failure) if failure.could_not_start => return Err(cannot_start(&failure)),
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
