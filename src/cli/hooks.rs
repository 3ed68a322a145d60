//! The arguments of `preflight hooks`, which people run, and of `preflight hook`, which git and
//! coding assistants run.

use std::time::Duration;

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::hooks::assistant::settings::{self, Assistant};
use crate::hooks::assistant::stop;
use crate::hooks::install::{self, Request};
use crate::hooks::pre_push::{self, Decision};
use crate::hooks::{post_commit, warm};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight hooks install\n  preflight hooks install --assistant claude\n  git push --no-verify      skips them once"
)]
pub struct HooksArgs {
    #[arg(value_enum, default_value = "status")]
    action: Action,
    /// Act on this coding assistant's stop hook, and not on the git hooks
    #[arg(long, value_name = "NAME")]
    assistant: Option<AssistantArg>,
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum AssistantArg {
    Claude,
    Codex,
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
    /// Tell a coding assistant that is about to stop whether its work is blocked
    Stop {
        /// Answer within this time, with what is known by then
        #[arg(long, value_name = "SECONDS", default_value_t = 540)]
        timeout: u32,
    },
    #[command(hide = true)]
    Warm { ticket: String },
}

pub fn manage(args: &HooksArgs) -> Result<Status> {
    let request = match args.action {
        Action::Install => Request::Install,
        Action::Uninstall => Request::Uninstall,
        Action::Status => Request::Status,
    };

    let output = args.output.to_output();
    match args.assistant {
        None => install::run(request, &output)?,
        Some(AssistantArg::Claude) => settings::run(request, Assistant::Claude, &output)?,
        Some(AssistantArg::Codex) => settings::run(request, Assistant::Codex, &output)?,
    }
    Ok(Status::Passed)
}

pub fn run(hook: &Hook) -> Result<Status> {
    match hook {
        Hook::PrePush { remote, .. } => match pre_push::run(remote.as_deref())? {
            Decision::Allow => Ok(Status::Passed),
            Decision::Refuse => Ok(Status::Blocked),
        },
        Hook::PostCommit => {
            post_commit::run();
            Ok(Status::Passed)
        }
        Hook::Stop { timeout } => {
            stop::run(Duration::from_secs((*timeout).into()));
            Ok(Status::Passed)
        }
        Hook::Warm { ticket } => {
            warm::run(ticket)?;
            Ok(Status::Passed)
        }
    }
}
