//! Reads back what earlier runs have said about a commit.

use super::statement::{BASE_MOVED, has_stamp, stamp_in};
use crate::blame::finding::Verdict;
use crate::gate::refresh::{Alone, Record, Standing};
use crate::git::CommitId;
use crate::github::check_runs::{self, CheckRun, Conclusion};
use crate::github::client::Client;
use crate::github::error::ApiResult;
use crate::github::statuses::{self, CommitStatus, MOST_STATUSES, State};
use crate::render::wire_name;

/// The statuses of one commit.
#[derive(Default)]
pub struct History {
    /// The newest comes first.
    statuses: Vec<CommitStatus>,
    /// GitHub failed to list them, so the commit may have a pass that is not among them.
    pub is_lost: bool,
}

impl History {
    pub fn of_statuses(client: &Client, commit: &CommitId) -> Self {
        Self::or_empty(statuses::all(client, commit), commit)
    }

    /// The title of a check run is the description that a status would have.
    pub fn of_check_runs(client: &Client, commit: &CommitId) -> Self {
        let runs = check_runs::recent(client, commit);
        Self::or_empty(
            runs.map(|runs| runs.iter().map(as_status).collect()),
            commit,
        )
    }

    fn or_empty(read: ApiResult<Vec<CommitStatus>>, commit: &CommitId) -> Self {
        match read {
            Ok(statuses) => Self {
                statuses,
                is_lost: false,
            },
            Err(error) => {
                log::debug!("taking {commit} to have no earlier verdict: {error}");
                Self {
                    statuses: Vec::new(),
                    is_lost: !error.is_denial(),
                }
            }
        }
    }

    pub fn latest(&self) -> Option<&CommitStatus> {
        self.statuses.first()
    }

    pub fn state(&self) -> Option<State> {
        self.latest().map(|status| status.state)
    }

    pub fn add(&mut self, status: CommitStatus) {
        self.statuses.insert(0, status);
    }

    /// Whether a status that is posted now could never be replaced.
    pub fn has_room_for_one_at_most(&self) -> bool {
        self.statuses.len() + 1 >= MOST_STATUSES
    }

    pub fn alone(&self) -> Alone {
        self.statuses
            .iter()
            .find_map(says_of_head_alone)
            .unwrap_or_default()
    }

    /// `stamp` is the one that a verdict on the present base and siblings has.
    pub fn record(&self, stamp: &str) -> Record {
        let standing = match self.latest() {
            Some(status) if !has_stamp(&status.description, stamp) => Standing::Stale,
            Some(status) if status.state == State::Pending => Standing::Waiting,
            Some(_) => Standing::Current,
            None => Standing::Stale,
        };

        Record {
            standing,
            alone: self.alone(),
            judged_on: self.statuses.iter().find_map(base_of_verdict),
        }
    }
}

/// `None` if the status does not tell.
fn says_of_head_alone(status: &CommitStatus) -> Option<Alone> {
    let description = &status.description;
    let starts_with = |verdict: Verdict| description.starts_with(&wire_name(&verdict));

    // An exact check gives this verdict only after the change has passed by itself. A batch words
    // it differently.
    let exact_interaction = format!("{}:", wire_name(&Verdict::CrossWaveInteraction));

    match status.state {
        // A batch passes only what has passed alone before, so any success will do.
        State::Success => Some(Alone::Passed),
        State::Pending if description.starts_with(BASE_MOVED) => Some(Alone::Passed),
        State::Failure if description.starts_with(&exact_interaction) => Some(Alone::Passed),
        State::Failure
            if starts_with(Verdict::PureWarriorBug)
                || starts_with(Verdict::PytestCollectionError) =>
        {
            Some(Alone::Failed)
        }
        State::Pending | State::Failure | State::Error => None,
    }
}

fn base_of_verdict(status: &CommitStatus) -> Option<String> {
    let (base, _siblings) = stamp_in(&status.description)?.split_once('+')?;
    let is_id = !base.is_empty() && base.bytes().all(|byte| byte.is_ascii_hexdigit());

    (is_id && status.state != State::Pending).then(|| base.to_owned())
}

fn as_status(run: &CheckRun) -> CommitStatus {
    let state = match run.conclusion {
        Some(Conclusion::Success) => State::Success,
        Some(Conclusion::Failure) => State::Failure,
        Some(Conclusion::Cancelled | Conclusion::Other) | None => State::Pending,
    };

    CommitStatus {
        state,
        description: run.title().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASS: (State, &str) = (
        State::Success,
        "green: this change breaks nothing [137e40b+8b7d23]",
    );
    const OWN_BUG: (State, &str) = (State::Failure, "pure_warrior_bug: its own [137e40b+8b7d23]");
    const RUNNING: (State, &str) = (State::Pending, "running");

    fn history(oldest_first: &[(State, &str)]) -> History {
        let mut history = History::default();
        for (state, description) in oldest_first {
            history.add(CommitStatus {
                state: *state,
                description: (*description).to_owned(),
            });
        }
        history
    }

    #[test]
    fn the_newest_status_that_tells_decides_how_the_head_does_alone() {
        let overtaken = (
            State::Pending,
            "the base moved during the check; run the check again",
        );
        let replaced = (
            State::Pending,
            "the head moved during the check; run the check again",
        );
        let exact = (
            State::Failure,
            "cross_wave_interaction: fails together with #2 [1+2]",
        );
        let batched = (
            State::Failure,
            "cross_wave_interaction in a batch: fails together with #2",
        );

        for (statuses, expected) in [
            (&[RUNNING][..], Alone::Unknown),
            (&[PASS, RUNNING], Alone::Passed),
            (&[PASS, OWN_BUG, RUNNING], Alone::Failed),
            (&[OWN_BUG, PASS], Alone::Passed),
            (&[overtaken], Alone::Passed),
            (&[replaced], Alone::Unknown),
            (&[exact], Alone::Passed),
            (&[batched], Alone::Unknown),
            (&[PASS, batched], Alone::Passed),
        ] {
            assert_eq!(history(statuses).alone(), expected, "{statuses:?}");
        }
    }

    #[test]
    fn only_the_newest_status_can_be_current() {
        let stamp = "137e40b+8b7d23";
        let waiting = (State::Pending, "waiting [137e40b+8b7d23]");

        assert_eq!(history(&[PASS]).record(stamp).standing, Standing::Current);
        assert_eq!(
            history(&[PASS]).record("137e40b+000000").standing,
            Standing::Stale
        );
        assert_eq!(
            history(&[waiting]).record(stamp).standing,
            Standing::Waiting
        );

        let withdrawn = history(&[PASS, RUNNING]).record(stamp);
        assert_eq!(withdrawn.standing, Standing::Stale);
        assert_eq!(withdrawn.judged_on.as_deref(), Some("137e40b"));
    }
}
