//! From what was seen of a stall to its state and its note. Times are seconds since the epoch.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::sys::DAY;
use crate::text::{count, first_line, shorten, some_of};

const COOLS_AFTER: i64 = 7 * DAY;
const FORGOTTEN_AFTER: i64 = 30 * DAY;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Archived,
    Crystallized,
    Absorbing,
    Unreadable,
    Seed,
    Ghost,
    Cooling,
    Warm,
    Hot,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Archived => "⚫ archived",
            Self::Crystallized => "🔵 crystallized",
            Self::Absorbing => "♻︎ absorbing",
            Self::Unreadable => "⚠️ unreadable",
            Self::Seed => "🌱 seed",
            Self::Ghost => "🔴 ghost",
            Self::Cooling => "🟠 cooling",
            Self::Warm => "🟡 warm",
            Self::Hot => "🟢 hot",
        }
    }
}

pub enum Declared {
    Nothing,
    Lifecycle {
        state: State,
        reason: Option<String>,
    },
    Faulty(String),
}

pub enum Sighting {
    Unreadable(String),
    Seed { has_git: bool, charter: Option<i64> },
    Planted(Box<Facts>),
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Facts {
    pub branch: Option<String>,
    pub dirty_files: usize,
    pub last_edit: Option<i64>,
    pub unpushed: usize,
    pub oldest_unpushed: Option<i64>,
    pub unpushed_branches: Vec<String>,
    /// Branches that may or may not be on the remote.
    pub cannot_tell: Vec<String>,
    pub last_push: Option<i64>,
    pub last_commit: i64,
    pub stashes: usize,
    pub has_remote: bool,
    pub unfinished: Option<&'static str>,
    /// The first commit of the checked-out branch that the default branch lacks.
    pub diverged: Option<i64>,
}

fn ago(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..DAY => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / DAY),
    }
}

impl Facts {
    fn state(&self, now: i64) -> State {
        let age = |time: Option<i64>| time.map(|time| now.saturating_sub(time));
        match age(self.oldest_unpushed) {
            Some(age) if age > FORGOTTEN_AFTER => State::Ghost,
            Some(age) if age >= COOLS_AFTER => State::Cooling,
            _ if age(self.last_edit) > Some(COOLS_AFTER) => State::Cooling,
            _ if self.dirty_files > 0 || self.unpushed > 0 => State::Warm,
            _ if age(self.last_push).is_some_and(|age| age < DAY) => State::Hot,
            _ if age(Some(self.last_commit)) > Some(FORGOTTEN_AFTER) => State::Crystallized,
            _ => State::Warm,
        }
    }

    fn note(&self, now: i64) -> String {
        let since = |time: i64| ago(now.saturating_sub(time));
        let dirty = count(self.dirty_files, "dirty file");
        let lead = match (self.oldest_unpushed, self.last_edit, self.last_push) {
            (Some(oldest), ..) => format!(
                "{} unpushed ({}){}",
                self.unpushed,
                since(oldest),
                if self.dirty_files > 0 {
                    ", dirty tree"
                } else {
                    ""
                }
            ),
            (_, Some(edit), _) if now.saturating_sub(edit) > COOLS_AFTER => {
                format!("{dirty}, untouched for {}", since(edit))
            }
            _ if self.dirty_files > 0 => dirty,
            (.., Some(push)) => format!("clean, last push {} ago", since(push)),
            _ => format!("clean, last commit {} ago", since(self.last_commit)),
        };
        let is_elsewhere = self
            .unpushed_branches
            .iter()
            .any(|name| Some(name) != self.branch.as_ref());
        let fatigue = self
            .diverged
            .filter(|time| now.saturating_sub(*time) > COOLS_AFTER)
            .zip(self.branch.as_ref());
        let extras = [
            is_elsewhere.then(|| format!("unpushed on {}", some_of(&self.unpushed_branches, 3))),
            (!self.cannot_tell.is_empty()).then(|| {
                format!(
                    "cannot tell whether {} is pushed",
                    some_of(&self.cannot_tell, 3)
                )
            }),
            (self.stashes > 0).then(|| {
                format!(
                    "{} {}",
                    self.stashes,
                    if self.stashes == 1 {
                        "stash"
                    } else {
                        "stashes"
                    }
                )
            }),
            (!self.has_remote).then(|| "no remote".to_owned()),
            self.unfinished
                .map(|operation| format!("unfinished {operation}")),
            fatigue.map(|(time, branch)| {
                format!(
                    "branch fatigue: {branch} left the default branch {} ago",
                    since(time)
                )
            }),
        ];
        [lead]
            .into_iter()
            .chain(extras.into_iter().flatten())
            .collect::<Vec<_>>()
            .join("; ")
    }
}

pub fn judge(
    declared: &Declared,
    sighting: &Sighting,
    now: i64,
    zone: &TimeZone,
) -> (State, String) {
    let date = |time: &i64| {
        Timestamp::from_second(*time)
            .ok()
            .map(|time| time.to_zoned(zone.clone()).date())
    };
    let (state, observed) = match sighting {
        Sighting::Unreadable(why) => (State::Unreadable, shorten(first_line(why), 200)),
        Sighting::Seed { charter, .. } if let Some(date) = charter.as_ref().and_then(date) => {
            (State::Seed, format!("charter from {date}, not yet planted"))
        }
        Sighting::Seed { has_git: true, .. } => (State::Seed, "no commit yet".to_owned()),
        Sighting::Seed { .. } => (State::Seed, "not yet planted".to_owned()),
        Sighting::Planted(facts) => (facts.state(now), facts.note(now)),
    };
    match declared {
        Declared::Nothing => (state, observed),
        Declared::Lifecycle { state, reason } => (
            *state,
            format!("{}; {observed}", reason.as_deref().unwrap_or("declared")),
        ),
        Declared::Faulty(why) => (
            state,
            format!(
                "{observed}; construct.yaml: {}",
                shorten(first_line(why), 120)
            ),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_threshold_from_both_sides() {
        let unpushed = Facts {
            unpushed: 1,
            oldest_unpushed: Some(0),
            ..Facts::default()
        };
        let dirty = Facts {
            dirty_files: 1,
            last_edit: Some(0),
            ..Facts::default()
        };
        let clean = Facts {
            last_push: Some(0),
            ..Facts::default()
        };
        for (facts, last_second_before, before, after) in [
            (&unpushed, 7 * DAY - 1, State::Warm, State::Cooling),
            (&unpushed, 30 * DAY, State::Cooling, State::Ghost),
            (&dirty, 7 * DAY, State::Warm, State::Cooling),
            (&clean, DAY - 1, State::Hot, State::Warm),
            (&clean, 30 * DAY, State::Warm, State::Crystallized),
        ] {
            assert_eq!(
                (
                    facts.state(last_second_before),
                    facts.state(last_second_before + 1)
                ),
                (before, after)
            );
        }
        let branch = Facts {
            branch: Some("topic".into()),
            diverged: Some(0),
            ..clean
        };
        assert_eq!(
            [7 * DAY, 7 * DAY + 1].map(|now| branch.note(now).contains("fatigue")),
            [false, true]
        );
    }
}
