//! `preflight check` and `preflight wave`, and the publishing that they share with `ci`.

use super::exit::Status;
use super::flags::{OptionsArgs, OutputArgs};
use crate::cache;
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::options::Options;
use crate::gate::report::Report;
use crate::gate::report::TestList;
use crate::gate::wave::Shard;
use crate::gate::wave_report::WaveReport;
use crate::gate::{Gate, check, pulls};
use crate::git::Repo;
use crate::github::client;
use crate::publish::{Channel, Publisher};
use crate::render::workflow;
use crate::sys::console;

pub const NOT_RUN: &str = "out of date, and a fork's code is not run unasked";

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    pub options: OptionsArgs,
    /// Put the verdict on GitHub: a list such as status,comment [default: status for ci, else none]
    #[arg(
        long,
        value_name = "CHANNELS",
        value_delimiter = ',',
        ignore_case = true
    )]
    pub publish: Vec<Channel>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight check                        HEAD, with the open pull requests or the other worktrees
  preflight check --pr 12                a pull request
  preflight check --dirty --siblings none -- -m 'not slow'")]
pub struct CheckArgs {
    /// The change to judge [default: HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,
    /// Take the candidate and its base from this pull request
    #[arg(long, value_name = "N", conflicts_with_all = ["revision", "dirty"])]
    pr: Option<u64>,
    /// Judge the checkout as it stands, untracked files included
    #[arg(long)]
    dirty: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight wave                         all open pull requests
  preflight wave --sibling 'agent/*'     branches
  preflight wave --each --shard 1/4      a quarter of the verdicts")]
pub struct WaveArgs {
    /// Also give each change the verdict that `check` would
    #[arg(long)]
    each: bool,
    /// Judge only the changes whose number is K modulo N
    #[arg(long, value_name = "K/N", requires = "each")]
    shard: Option<Shard>,
    #[command(flatten)]
    pub common: Common,
}

pub fn open_gate(options: &Options) -> Result<Gate> {
    let repo = Repo::discover()?;
    cache::upkeep::tidy_quietly();
    Gate::open(repo, options.clone())
}

/// Publishes where asked to. A failure costs a warning, never the verdict.
pub struct Herald<'a> {
    publisher: Option<Publisher<'a>>,
    has_warned: bool,
    /// The first failure that was not for want of permission.
    pub setback: Option<Error>,
}

impl<'a> Herald<'a> {
    pub fn new(gate: &'a Gate, channels: &[Channel]) -> Result<Self> {
        let is_wanted = !channels.is_empty() && !channels.contains(&Channel::None);
        if is_wanted && gate.options.offline {
            return Err(Error::new("--offline cannot publish").hint("pass `--publish none`"));
        }
        let publisher = if is_wanted {
            Some(Publisher::new(gate.github()?, Some(gate.repo()), channels))
        } else {
            None
        };
        Ok(Self {
            publisher,
            has_warned: false,
            setback: None,
        })
    }

    pub fn tell(&mut self, say: impl FnOnce(&mut Publisher<'a>) -> Result<()>) {
        let Some(Err(error @ Error::Failed { .. })) = self.publisher.as_mut().map(say) else {
            return;
        };
        if self.setback.is_none() && !client::is_denial(&error) {
            self.setback = Some(error.clone());
        }
        if !std::mem::replace(&mut self.has_warned, true) {
            console::warn(format!(
                "could not publish: {error}\n  a fork's token is read-only; otherwise {}",
                error.next_step().unwrap_or("try again")
            ));
        }
    }
}

/// A candidate, and how to get it to change_set.
pub struct Case<'a> {
    pub candidate: Change,
    pub base: Option<&'a str>,
    pub note: Option<String>,
}

/// Tells the Action whether it may keep the result cache: a fork's code could have planted results in it.
fn vouch_for_cache(change_set: &ChangeSet<'_>) -> Result<()> {
    if crate::sys::variable("PREFLIGHT_ACTION_MODE").is_none() {
        return Ok(());
    }
    workflow::set_outputs(&[("cacheable", (!change_set.runs_forks()).to_string())])
}

pub fn judge_one(
    gate: &Gate,
    herald: &mut Herald<'_>,
    case: Case<'_>,
    with_cases: bool,
) -> Result<Report> {
    let named = case.candidate.named();
    herald.tell(|publisher| publisher.pending(&named.commit, "running"));
    let judge = || {
        let base = Base::resolve(
            gate.repo(),
            gate.options.base.as_deref().or(case.base),
            gate.is_offline(),
        )?;
        let mut change_set = ChangeSet::prepare(gate, base, Some(case.candidate), Landing::Merge)?;
        change_set.notes.extend(case.note);
        let report = change_set
            .check_candidate(if with_cases {
                TestList::Include
            } else {
                TestList::Omit
            })?
            .into_report()?;
        vouch_for_cache(&change_set).map(|()| report)
    };
    let judged = judge();
    match &judged {
        Ok(report) => herald.tell(|publisher| publisher.verdict(report)),
        Err(error) => herald.tell(|publisher| publisher.no_verdict(&named, error)),
    }
    judged
}

pub fn judge_wave(
    gate: &Gate,
    herald: &mut Herald<'_>,
    base: Option<&str>,
    each: Option<Shard>,
    with_cases: bool,
) -> Result<WaveReport> {
    let base = Base::resolve(
        gate.repo(),
        gate.options.base.as_deref().or(base),
        gate.is_offline(),
    )?;
    let mut change_set = ChangeSet::prepare(gate, base, None, Landing::Merge)?;
    let own = each
        .map(|shard| change_set.stamped(shard))
        .unwrap_or_default();
    for (change, stamp) in &own {
        let words = if change.may_run() {
            "the base or a sibling moved; checking again"
        } else {
            NOT_RUN
        };
        herald.tell(|publisher| publisher.pending_if_stale(&change.commit, stamp, words));
    }
    let judged = change_set.wave(
        each,
        if with_cases {
            TestList::Include
        } else {
            TestList::Omit
        },
    );
    match &judged {
        Ok(report) => {
            report
                .checks
                .iter()
                .for_each(|check| herald.tell(|publisher| publisher.verdict(check)));
            report.unjudged.iter().for_each(|entry| {
                herald.tell(|publisher| publisher.no_verdict(&entry.candidate, &entry.as_error()))
            });
        }
        Err(error) => own
            .iter()
            .map(|(change, _)| change)
            .filter(|change| change.may_run())
            .for_each(|change| {
                herald.tell(|publisher| publisher.no_verdict(&change.named(), error))
            }),
    }
    vouch_for_cache(&change_set).and(judged)
}

pub fn check(args: &CheckArgs) -> Result<Status> {
    let Common {
        options,
        publish,
        output,
    } = &args.common;
    let output = output.to_output();
    let gate = open_gate(&options.to_options())?;
    let pull = args.pr.map(|number| gate.pull(number)).transpose()?;
    let case = match &pull {
        Some(pull) => Case {
            candidate: pulls::change_of(pull, &gate.site()?),
            base: Some(&pull.base.branch),
            note: None,
        },
        None => {
            let candidate = check::local_candidate(&gate, args.revision.as_deref(), args.dirty)?;
            let is_overlooked = !args.dirty && gate.repo().is_dirty(true)?;
            Case {
                candidate,
                base: None,
                note: is_overlooked.then(|| {
                    "The checkout has uncommitted changes, which were not judged. `--dirty` includes them.".to_owned()
                }),
            }
        }
    };
    let report = judge_one(
        &gate,
        &mut Herald::new(&gate, publish)?,
        case,
        output.junit.is_some(),
    )?;
    output.deliver("check", &report, report.blocked)?;
    Ok(Status::blocked_if(report.blocked))
}

pub fn wave(args: &WaveArgs) -> Result<Status> {
    let Common {
        options,
        publish,
        output,
    } = &args.common;
    let output = output.to_output();
    if !args.each && publish.iter().any(|channel| *channel != Channel::None) {
        return Err(Error::new(
            "a batch says nothing about a change by itself, so it cannot be published",
        )
        .hint("add --each"));
    }
    let gate = open_gate(&options.to_options())?;
    let each = args.each.then(|| args.shard.unwrap_or(Shard::WHOLE));
    let report = judge_wave(
        &gate,
        &mut Herald::new(&gate, publish)?,
        None,
        each,
        output.junit.is_some(),
    )?;
    output.deliver("wave", &report, report.holds_any_back())?;
    if let Some(entry) = report.unjudged.first() {
        return Ok(Status::Undecided(
            entry
                .as_error()
                .within(format!("no verdict for {}", entry.candidate.name)),
        ));
    }
    Ok(Status::blocked_if(report.holds_any_back()))
}
