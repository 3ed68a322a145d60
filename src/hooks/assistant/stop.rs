//! `preflight hook stop`: holds an assistant back while its work is blocked.
//!
//! The assistants take exit code 2 for "go on working" and drop an answer that comes late. So every
//! path ends in time, with one JSON object.

use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::grounds;
use crate::cache::key::{Fingerprint, Key};
use crate::error::{Error, IoContext, Result};
use crate::gate::Gate;
use crate::gate::base::Base;
use crate::gate::candidate::{Content, local_candidate};
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::check::SharedLab;
use crate::gate::explanation::Scope;
use crate::gate::options::{Options, Subject};
use crate::gate::report::{Report, TestList};
use crate::render::output::print_json;
use crate::render::terminal;
use crate::sys::{console, interrupt};
use crate::text;

/// The assistants cut a text at 10,000 characters.
const LONGEST_REASON: usize = 9_500;
/// As many as are sure to fit in the reason.
const MOST_EXPLANATIONS: usize = 2;
/// What it takes to end the tests that are still running.
const TIME_TO_END: Duration = Duration::from_secs(2);

/// The part of the assistant's input that matters here.
#[derive(Deserialize)]
pub struct Event {
    pub cwd: PathBuf,
}

impl Event {
    /// Reads no further than the end of the event, since the input may stay open.
    pub fn read(input: impl Read) -> Result<Self> {
        Self::deserialize(&mut serde_json::Deserializer::from_reader(input))
            .map_err(|error| Error::new(format!("stdin is not an assistant's event: {error}")))
    }
}

pub fn run(timeout: Duration) {
    let time_to_work = timeout - TIME_TO_END.min(timeout / 2);
    answer(best_reason_within(time_to_work));
}

/// Without a reason, the assistant may stop.
pub fn answer(reason: Option<String>) {
    let answer = match reason {
        Some(reason) => json!({ "decision": "block", "reason": reason }),
        None => json!({}),
    };
    if let Err(unprinted) = print_json(&answer) {
        console::warn(unprinted.to_string());
    }
}

/// The work goes on in another thread, which sends a reason as soon as it has one, and later a
/// better one. It may be stuck on anything from stdin to a lock, so it is not waited for.
fn best_reason_within(time: Duration) -> Option<String> {
    let started = Instant::now();
    let time_left = move || time.saturating_sub(started.elapsed());

    let (sender, reasons) = mpsc::channel();
    std::thread::spawn(move || {
        if let Err(Error::Failed { cause, .. }) = look_for_reasons(&sender, time_left) {
            console::warn(format!("the stop hook could not finish: {cause}"));
        }
    });

    let mut best = None;
    loop {
        match reasons.recv_timeout(time_left()) {
            Ok(reason) => best = Some(reason),
            Err(RecvTimeoutError::Disconnected) => return best,
            Err(RecvTimeoutError::Timeout) => {
                console::warn("the stop hook ran out of time");
                interrupt::abandon_work();
                return best;
            }
        }
    }
}

fn look_for_reasons(reasons: &Sender<String>, time_left: impl Fn() -> Duration) -> Result<()> {
    let event = Event::read(std::io::stdin())?;
    std::env::set_current_dir(&event.cwd).at("enter", &event.cwd)?;

    let gate = Gate::discover(Options {
        dirty: true,
        fail_fast: true,
        in_hook: true,
        ..Options::default()
    })?;
    let candidate = local_candidate(&gate, None, Content::Checkout)?;
    let base = Base::resolve(gate.repo(), None, gate.is_offline())?;
    let files = gate.store.tree_of(&candidate.commit)?;

    let mut lab = SharedLab::default();
    let mut changes = ChangeSet::prepare(&gate, base, Some(candidate), Landing::Merge)?;
    let mut report = changes
        .check_candidate_in(&mut lab, TestList::Omit)?
        .into_report()?;

    let grounds = grounds::keep_own(&mut report);
    if !record_as_told(&gate, &files, &grounds)? {
        return Ok(());
    }

    // Sending fails only once the answer has been given.
    let _ = reasons.send(reason(&report));

    // A search that ends by itself keeps what it has found, so it stops before the time is up.
    let scope = Scope {
        subject: Subject::All,
        most_searches: MOST_EXPLANATIONS,
        time: Some(time_left().mul_f64(0.8)),
    };
    changes.explain(&mut lab, &mut report, &scope)?;
    let _ = reasons.send(reason(&report));

    Ok(())
}

/// Gives whether any of the grounds is news for these files.
fn record_as_told(gate: &Gate, tree: &str, grounds: &[Fingerprint]) -> Result<bool> {
    let facts = gate.cache.facts();
    let mut has_news = false;

    for ground in grounds {
        let key = Key::ToldToAssistant {
            worktree: &gate.repo().root,
            tree,
            ground,
        };
        if facts.get::<bool>(&key).is_none() {
            facts.put(&key, &true)?;
            has_news = true;
        }
    }
    Ok(has_news)
}

fn reason(report: &Report) -> String {
    let findings = terminal::plain(&report.essentials());
    let reason = format!("preflight tested the work in this folder.\n\n{findings}");

    text::shorten(&reason, LONGEST_REASON)
}
