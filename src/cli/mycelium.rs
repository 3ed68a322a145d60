//! The flags of `preflight mycelium`.

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::git;
use crate::modes::mycelium::{self, Action, Fate, Outcome, Pass, Request, Session};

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
    #[arg(long, value_name = "TYPE", ignore_case = true)]
    update: Option<SessionType>,
    /// Record that a pass was done
    #[arg(long, value_name = "PASS", ignore_case = true)]
    ran: Option<PassName>,
    /// Schedule a fire, now or for session N
    #[arg(long, value_name = "N")]
    schedule_fire: Option<Option<u64>>,
    /// Copy that entry, or every new one, from the root bank
    #[arg(long, value_name = "NAME")]
    suspect_add: Option<Option<String>>,
    /// Bring a suspect back
    #[arg(long, value_name = "NAME")]
    suspect_promote: Option<String>,
    /// Give a suspect up for good
    #[arg(long, value_name = "NAME")]
    suspect_retire: Option<String>,
    /// List the suspects with their ages and revival conditions
    #[arg(long)]
    revivals: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SessionType {
    Growth,
    Maintenance,
    Fire,
    Mixed,
    Auto,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PassName {
    Canopy,
    Deadwood,
    Coppice,
}

impl ActionFlags {
    /// clap has made sure that at most one of the flags is given.
    fn action(&self) -> Action {
        if self.init {
            return Action::Init;
        }
        if let Some(session_type) = self.update {
            return match session_type {
                SessionType::Growth => Action::CountSession(Session::Growth),
                SessionType::Maintenance => Action::CountSession(Session::Maintenance),
                SessionType::Fire => Action::CountSession(Session::Fire),
                SessionType::Mixed => Action::CountSession(Session::Mixed),
                SessionType::Auto => Action::InferSession,
            };
        }
        if let Some(pass) = self.ran {
            return match pass {
                PassName::Canopy => Action::RecordPass(Pass::Canopy),
                PassName::Deadwood => Action::RecordPass(Pass::Deadwood),
                PassName::Coppice => Action::RecordPass(Pass::Coppice),
            };
        }
        if let Some(at_session) = self.schedule_fire {
            return Action::ScheduleFire { at_session };
        }
        if let Some(name) = &self.suspect_add {
            return Action::AddSuspects { only: name.clone() };
        }
        if let Some(name) = &self.suspect_promote {
            return Action::RemoveSuspect(name.clone(), Fate::Promoted);
        }
        if let Some(name) = &self.suspect_retire {
            return Action::RemoveSuspect(name.clone(), Fate::Retired);
        }
        if self.revivals {
            return Action::ListRevivals;
        }
        Action::ShowStatus
    }
}

pub fn run(args: &MyceliumArgs) -> Result<Status> {
    let request = Request {
        root: git::project_root()?,
        action: args.action.action(),
        force: args.force,
        fail_on_fire: args.fail_on.is_some(),
    };

    match mycelium::run(&request, &args.output.to_output())? {
        Outcome::Passed => Ok(Status::Passed),
        Outcome::Failed => Ok(Status::Blocked),
    }
}
