//! `preflight mycelium`.

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::{Error, Result};
use crate::modes::mycelium::season::{Pass, Session};
use crate::modes::mycelium::{Action, Forest, STATE_FILE};
use crate::render::output::Presentable;
use crate::sys::{self, console};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight mycelium --init\n  preflight mycelium --update auto\n  preflight mycelium --ran deadwood"
)]
pub struct MyceliumArgs {
    #[command(flatten)]
    action: ActionFlags,
    /// With --init, replace an existing state without asking
    #[arg(long, requires = "init")]
    force: bool,
    /// Exit 1 while a fire is due
    #[arg(long, value_name = "WHAT", value_parser = ["fire"], ignore_case = true)]
    fail_on: Option<String>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct ActionFlags {
    /// Create the state and the root bank
    #[arg(long)]
    init: bool,
    /// Show the state (the default)
    #[arg(long)]
    status: bool,
    /// Count a session
    #[arg(long, value_name = "TYPE", value_parser = ["growth", "maintenance", "fire", "mixed", "auto"], ignore_case = true)]
    update: Option<String>,
    /// Record that a pass was done
    #[arg(long, value_name = "PASS", ignore_case = true)]
    ran: Option<Pass>,
    /// Schedule a fire, now or for session N
    #[arg(long, value_name = "N")]
    schedule_fire: Option<Option<u64>>,
    /// Copy that entry, or every new one, from the root bank
    #[arg(long, value_name = "NAME")]
    suspect_add: Option<Option<String>>,
    /// Bring a suspect back
    #[arg(long, value_name = "NAME")]
    suspect_promote: Option<String>,
    /// List the suspects whose conditions hold
    #[arg(long)]
    revivals: bool,
}

impl ActionFlags {
    fn action(&self) -> Action {
        let session = |name: &String| {
            [
                Session::Growth,
                Session::Maintenance,
                Session::Fire,
                Session::Mixed,
            ]
            .into_iter()
            .find(|session| session.name().eq_ignore_ascii_case(name))
        };
        let chosen = [
            self.init.then_some(Action::Init),
            self.update.as_ref().map(session).map(Action::Update),
            self.ran.map(Action::Ran),
            self.schedule_fire.map(Action::ScheduleFire),
            self.suspect_add.clone().map(Action::SuspectAdd),
            self.suspect_promote.clone().map(Action::SuspectPromote),
            self.revivals.then_some(Action::Revivals),
        ];
        chosen
            .into_iter()
            .flatten()
            .next()
            .unwrap_or(Action::Status)
    }
}

pub fn run(args: &MyceliumArgs) -> Result<Status> {
    let forest = Forest::at(&super::project_root()?, sys::now());
    if args.action.init && !args.force && forest.is_planted() {
        console::print_aside(&forest.act(&Action::Status)?.terminal());
        if !console::confirm(&format!("\nReplace {STATE_FILE} with an empty state?")) {
            return Err(
                Error::new(format!("{STATE_FILE} exists already, and was kept"))
                    .hint("pass --force to start again"),
            );
        }
    }
    let status = forest.act(&args.action.action())?;
    if args.output.json {
        status.messages.iter().for_each(console::say);
    }
    let failed = args.fail_on.is_some() && status.is_fire_due();
    args.output
        .to_output()
        .deliver("mycelium", &status, failed)?;
    Ok(Status::blocked_if(failed))
}
