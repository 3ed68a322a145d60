//! `preflight publish`: puts saved reports on GitHub, and runs nobody's code.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::{Error, Result};
use crate::gate::report::{Report, SCHEMA_VERSION};
use crate::gate::unjudged::Unjudged;
use crate::gate::wave_report::{Entry, WaveReport};
use crate::git::Repo;
use crate::github::client::{Client, Retries};
use crate::github::event;
use crate::github::site::{self, Site};
use crate::publish::{Channel, Publisher};
use crate::render::output::{Presentable, failure_document};
use crate::render::{Case, Document};
use crate::sys::files;
use crate::text::decode::Text;

const REPORT_LIMIT: u64 = 128 << 20;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight publish report.json\n  preflight publish shards/*/report.json --publish status,comment"
)]
pub struct PublishArgs {
    /// Reports of `ci`, `check --json` or `wave --each --json`, or folders of them
    #[arg(value_name = "REPORT.json", required = true)]
    reports: Vec<PathBuf>,
    /// Where to put the verdicts
    #[arg(
        long,
        value_name = "CHANNELS",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "status"
    )]
    publish: Vec<Channel>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Default, Serialize)]
struct Saved {
    checks: Vec<Report>,
    wave: Option<WaveReport>,
    unjudged: Vec<Unjudged>,
}

impl Saved {
    fn add(&mut self, path: &Path) -> Result<()> {
        let bytes = files::read(path, REPORT_LIMIT)?
            .ok_or_else(|| Error::new("there is no such file").hint("check the path"))?;
        let unusable = |error: String| {
            Error::new(format!("not a report of preflight: {error}"))
                .hint("save one with `preflight ci`, or with --json")
        };
        let json: Value = serde_json::from_str(&Text::decode(&bytes)?.raw)
            .map_err(|error| unusable(error.to_string()))?;
        if json["schema_version"]
            .as_u64()
            .is_some_and(|version| version > SCHEMA_VERSION.into())
        {
            return Err(Error::new("it comes from a newer preflight").hint("upgrade preflight"));
        }
        if json.get("changes").is_some() {
            let wave: WaveReport =
                serde_json::from_value(json).map_err(|error| unusable(error.to_string()))?;
            match &mut self.wave {
                Some(first) => first.absorb(wave),
                None => self.wave = Some(wave),
            }
        } else if json.get("error").is_some() {
            self.unjudged
                .push(serde_json::from_value(json).map_err(|error| unusable(error.to_string()))?);
        } else {
            self.checks
                .push(serde_json::from_value(json).map_err(|error| unusable(error.to_string()))?);
        }
        Ok(())
    }

    fn verdicts(&self) -> impl Iterator<Item = &Report> {
        self.checks
            .iter()
            .chain(self.wave.iter().flat_map(|wave| &wave.checks))
    }

    fn errors(&self) -> impl Iterator<Item = &Unjudged> {
        self.unjudged
            .iter()
            .chain(self.wave.iter().flat_map(|wave| &wave.unjudged))
    }
}

impl Presentable for Saved {
    fn document(&self) -> Document {
        let documents = self
            .wave
            .iter()
            .map(Presentable::document)
            .chain(self.checks.iter().map(Presentable::document));
        let documents = documents.chain(
            self.unjudged
                .iter()
                .map(|entry| failure_document(&entry.as_error())),
        );
        Document {
            blocks: documents.flat_map(|document| document.blocks).collect(),
        }
    }

    fn cases(&self) -> Vec<Case> {
        self.wave
            .iter()
            .flat_map(Presentable::cases)
            .chain(self.checks.iter().flat_map(Presentable::cases))
            .collect()
    }
}

/// The JSON files in a folder, as artifacts arrive; else the path itself.
fn reports_in(path: &Path) -> Vec<PathBuf> {
    let below = walkdir::WalkDir::new(path)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let found: Vec<_> = below
        .map(walkdir::DirEntry::into_path)
        .filter(|file| file.extension().is_some_and(|ending| ending == "json"))
        .collect();
    if found.is_empty() {
        vec![path.to_owned()]
    } else {
        found
    }
}

pub fn run(args: &PublishArgs) -> Result<Status> {
    let mut saved = Saved::default();
    for path in args.reports.iter().flat_map(|path| reports_in(path)) {
        saved
            .add(&path)
            .map_err(|error| error.within(path.display()))?;
    }
    let commits: Vec<&crate::git::CommitId> = saved
        .verdicts()
        .map(|report| &report.candidate.commit)
        .chain(saved.errors().map(|entry| &entry.candidate.commit))
        .collect();
    if commits.is_empty() && saved.wave.as_ref().is_some_and(|wave| !wave.is_each) {
        return Err(Error::new("the report holds no verdict on any change")
            .hint("make it with `preflight wave --each`"));
    }
    let listed = saved
        .wave
        .iter()
        .flat_map(|wave| &wave.changes)
        .map(|entry| &entry.change.commit);
    if let Some(head) = event::head_of_triggering_run()?.filter(|head| {
        commits
            .into_iter()
            .chain(listed)
            .any(|commit| commit.as_str() != head)
    }) {
        return Err(Error::new(format!(
            "the report is about another commit than {head}, which the finished run was for"
        )));
    }
    let published = if args.publish.contains(&Channel::None) {
        Ok(())
    } else {
        publish(&saved, &args.publish)
    };
    args.output
        .to_output()
        .deliver("publish", &saved, published.is_err())?;
    Ok(published.map_or_else(
        |error| Status::Undecided(error.within("could not publish")),
        |()| Status::Passed,
    ))
}

/// Tries every report, and gives the first failure.
fn publish(saved: &Saved, channels: &[Channel]) -> Result<()> {
    let mut repo = Repo::discover().ok();
    repo.iter_mut().try_for_each(site::authenticate_fetches)?;
    let client = Client::new(Site::require(repo.as_ref())?, Retries::FULL)?;
    let mut publisher = Publisher::new(&client, repo.as_ref(), channels);
    let mut outcome = Ok(());
    for report in saved.verdicts() {
        publisher.look_up_status(&report.candidate.commit);
        outcome = outcome.and(publisher.verdict(report));
    }
    for entry in saved.errors() {
        publisher.look_up_status(&entry.candidate.commit);
        outcome = outcome.and(if entry.candidate.commit.is_empty() {
            entry
                .branch
                .iter()
                .try_for_each(|branch| publisher.withdraw_passes(branch))
                .and(Err(entry.as_error()))
        } else {
            publisher.no_verdict(&entry.candidate, &entry.as_error())
        });
    }
    // A change without a verdict keeps no status from before the base or a sibling moved.
    let is_open = |entry: &&Entry| {
        entry.verdict.is_none()
            && saved
                .errors()
                .all(|error| error.candidate.name != entry.change.name)
    };
    for entry in saved
        .wave
        .iter()
        .flat_map(|wave| &wave.changes)
        .filter(is_open)
    {
        let why = if entry.is_untrusted {
            super::gate::NOT_RUN
        } else {
            "out of date, and its shard has not reported"
        };
        outcome = outcome.and(publisher.pending_if_stale(&entry.change.commit, &entry.stamp, why));
    }
    outcome
}
