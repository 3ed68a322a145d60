//! Reads the reports that earlier runs saved, and shows them as one.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::gate::report::{Report, SCHEMA_VERSION};
use crate::gate::unjudged::Unjudged;
use crate::gate::wave_report::{Entry, WaveReport};
use crate::git::CommitId;
use crate::render::output::Presentable;
use crate::render::{Case, Document};
use crate::sys::files;
use crate::text::decode::Text;

const REPORT_LIMIT: u64 = 128 << 20;

#[derive(Default, Serialize)]
pub struct SavedReports {
    checks: Vec<Report>,
    /// The reports of all shards, merged.
    wave: Option<WaveReport>,
    unjudged: Vec<Unjudged>,
}

impl SavedReports {
    /// Each path is a report, or a folder of reports.
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let mut saved = Self::default();

        for path in paths {
            for file in reports_in(path) {
                saved
                    .add(&file)
                    .map_err(|error| error.within(file.display()))?;
            }
        }

        Ok(saved)
    }

    pub fn verdicts(&self) -> impl Iterator<Item = &Report> {
        let in_wave = self.wave.iter().flat_map(|wave| &wave.checks);
        self.checks.iter().chain(in_wave)
    }

    pub fn unjudged(&self) -> impl Iterator<Item = &Unjudged> {
        let in_wave = self.wave.iter().flat_map(|wave| &wave.unjudged);
        self.unjudged.iter().chain(in_wave)
    }

    /// The changes of the wave that no report has tried to judge.
    pub fn unchecked(&self) -> impl Iterator<Item = &Entry> {
        self.wave_entries().filter(|entry| {
            let was_tried = self
                .unjudged()
                .any(|unjudged| unjudged.candidate.name == entry.change.name);
            entry.verdict.is_none() && !was_tried
        })
    }

    /// Whether there is nothing but a wave that ran without `--each`.
    pub fn is_only_a_batch(&self) -> bool {
        let has_batch = self.wave.as_ref().is_some_and(|wave| !wave.is_each);
        has_batch && self.verdicts().count() == 0 && self.unjudged().count() == 0
    }

    /// Whether publishing these reports could touch no other commit than `head`.
    pub fn is_only_about(&self, head: &CommitId) -> bool {
        self.verdicts()
            .all(|report| report.candidate.commit == *head)
            && self.unjudged().all(|entry| entry.candidate.commit == *head)
            && self
                .wave_entries()
                .all(|entry| entry.change.commit == *head)
    }

    fn wave_entries(&self) -> impl Iterator<Item = &Entry> {
        self.wave.iter().flat_map(|wave| &wave.changes)
    }

    fn add(&mut self, file: &Path) -> Result<()> {
        let json = read_report(file)?;

        // A report does not name its kind, but each kind has a field that the others lack.
        if json.get("changes").is_some() {
            let shard = parse(json)?;
            match &mut self.wave {
                Some(wave) => wave.absorb(shard),
                None => self.wave = Some(shard),
            }
        } else if json.get("error").is_some() {
            self.unjudged.push(parse(json)?);
        } else {
            self.checks.push(parse(json)?);
        }

        Ok(())
    }
}

impl Presentable for SavedReports {
    fn document(&self) -> Document {
        let mut blocks = Vec::new();

        if let Some(wave) = &self.wave {
            blocks.extend(wave.document().blocks);
        }
        for report in &self.checks {
            blocks.extend(report.document().blocks);
        }
        for unjudged in &self.unjudged {
            blocks.extend(unjudged.document().blocks);
        }

        Document { blocks }
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();

        if let Some(wave) = &self.wave {
            cases.extend(wave.cases());
        }
        for report in &self.checks {
            cases.extend(report.cases());
        }
        for unjudged in &self.unjudged {
            cases.extend(unjudged.cases());
        }

        cases
    }
}

/// The JSON files below a folder, which is how artifacts arrive. Failing that, the path itself.
fn reports_in(path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();

    let below = WalkDir::new(path).min_depth(1).sort_by_file_name();
    for entry in below.into_iter().flatten() {
        let is_json = entry
            .path()
            .extension()
            .is_some_and(|ending| ending == "json");
        if is_json && entry.file_type().is_file() {
            found.push(entry.into_path());
        }
    }

    if found.is_empty() {
        found.push(path.to_owned());
    }
    found
}

fn read_report(file: &Path) -> Result<Value> {
    if file.is_dir() {
        return Err(Error::new("the folder holds no JSON file")
            .hint("check that the job which judged has saved its report"));
    }
    let Some(bytes) = files::read(file, REPORT_LIMIT)? else {
        return Err(Error::new("there is no such file").hint("check the path"));
    };
    let json: Value = serde_json::from_str(&Text::decode(&bytes)?.raw).map_err(not_a_report)?;

    let version = json["schema_version"].as_u64().unwrap_or_default();
    if version > u64::from(SCHEMA_VERSION) {
        return Err(Error::new("it comes from a newer preflight").hint("upgrade preflight"));
    }

    Ok(json)
}

fn parse<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(not_a_report)
}

fn not_a_report(error: serde_json::Error) -> Error {
    Error::new(format!("not a report of preflight: {error}"))
        .hint("save one with `preflight ci`, or with --json")
}
