//! `preflight hooks`, which people run, and `preflight hook`, which git runs.

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::git::Repo;
use crate::hooks::{install, post_commit, pre_push, warm};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight hooks install\n  git push --no-verify      skips them once"
)]
pub struct HooksArgs {
    #[arg(value_enum, default_value = "status")]
    action: Action,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Add the pre-push and post-commit hooks; existing ones keep running
    Install,
    /// Remove them, and restore what was there
    Uninstall,
    /// Show what is installed
    Status,
}

#[derive(clap::Subcommand)]
pub enum Hook {
    /// Judge the commits that git lists on stdin
    PrePush {
        #[arg(allow_hyphen_values = true)]
        remote: Option<String>,
        #[arg(allow_hyphen_values = true)]
        url: Option<String>,
    },
    /// Name new conflicts with the base and the siblings
    PostCommit,
    #[command(hide = true)]
    Warm { ticket: String },
}

pub fn manage(args: &HooksArgs) -> Result<Status> {
    let repo = Repo::discover()?;
    let status = match args.action {
        Action::Install => install::install(&repo),
        Action::Uninstall => install::uninstall(&repo),
        Action::Status => install::status(&repo),
    };
    args.output
        .to_output()
        .deliver("hooks", &status?, false)
        .map(|()| Status::Passed)
}

pub fn run(hook: &Hook) -> Result<Status> {
    match hook {
        Hook::PrePush { remote, .. } => {
            crate::cache::upkeep::tidy_quietly();
            return pre_push::run(remote.as_deref()).map(|may_push| Status::blocked_if(!may_push));
        }
        Hook::PostCommit => post_commit::run(),
        Hook::Warm { ticket } => warm::run(ticket)?,
    }
    Ok(Status::Passed)
}
