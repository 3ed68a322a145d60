//! Puts what was observed of a stall into one line. All times are in seconds since the epoch.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::declaration::Declaration;
use super::facts::{Facts, Observation};
use super::state::COOLS_AFTER;
use crate::render::wire_name;
use crate::text::time::age;
use crate::text::{count, first_line, shorten, some_of};

const MOST_BRANCHES_NAMED: usize = 3;

pub fn describe(
    declaration: &Declaration,
    observation: &Observation,
    now: i64,
    zone: &TimeZone,
) -> String {
    let observed = match observation {
        Observation::Unreadable(why) => shorten(first_line(why), 200),
        Observation::NoRepository { charter_time } => {
            describe_charter(*charter_time, zone).unwrap_or_else(|| "not yet planted".to_owned())
        }
        Observation::NoCommit { charter_time } => {
            describe_charter(*charter_time, zone).unwrap_or_else(|| "no commit yet".to_owned())
        }
        Observation::Repository(facts) => describe_repository(facts, now),
    };

    match declaration {
        Declaration::Nothing => observed,
        Declaration::Lifecycle { reason, .. } => {
            let reason = reason.as_deref().unwrap_or("declared");
            format!("{reason}; {observed}")
        }
        Declaration::Invalid(why) => {
            let why = shorten(first_line(why), 120);
            format!("{observed}; construct.yaml: {why}")
        }
    }
}

fn describe_charter(modified: Option<i64>, zone: &TimeZone) -> Option<String> {
    let modified = Timestamp::from_second(modified?).ok()?;
    let date: Date = modified.to_zoned(zone.clone()).date();

    Some(format!("charter from {date}, not yet planted"))
}

fn describe_repository(facts: &Facts, now: i64) -> String {
    let mut parts = vec![main_point(facts, now)];

    let is_unpushed_elsewhere = facts
        .unpushed_branches
        .iter()
        .any(|name| Some(name) != facts.branch.as_ref());
    if is_unpushed_elsewhere {
        let names = some_of(&facts.unpushed_branches, MOST_BRANCHES_NAMED);
        parts.push(format!("unpushed on {names}"));
    }

    if !facts.unpushed_submodules.is_empty() {
        let paths = some_of(&facts.unpushed_submodules, MOST_BRANCHES_NAMED);
        parts.push(format!("unpushed in submodule {paths}"));
    }

    if !facts.cannot_tell.is_empty() {
        let names = some_of(&facts.cannot_tell, MOST_BRANCHES_NAMED);
        parts.push(format!("cannot tell whether {names} is pushed"));
    }

    if !facts.upstream_gone.is_empty() {
        let names = some_of(&facts.upstream_gone, MOST_BRANCHES_NAMED);
        parts.push(format!("the upstream of {names} is gone"));
    }

    if let Some(oldest) = facts.oldest_stash {
        let age = age(oldest, now);
        parts.push(match facts.stashes {
            1 => format!("1 stash ({age})"),
            several => format!("{several} stashes (oldest {age})"),
        });
    }

    if let Some(held) = &facts.tag_only {
        let commits = count(held.commits, "commit");
        let age = age(held.oldest, now);
        let names = some_of(&held.tags, MOST_BRANCHES_NAMED);
        parts.push(format!("{commits} ({age}) held only by tag {names}"));
    }

    if facts.is_bare {
        parts.push("bare repository".to_owned());
    }

    if !facts.has_remote {
        parts.push("no remote".to_owned());
    }

    if let Some(operation) = facts.unfinished {
        parts.push(format!("unfinished {}", wire_name(&operation)));
    }

    if let Some(branch) = &facts.branch
        && let Some(diverged) = facts.diverged
        && now.saturating_sub(diverged) > COOLS_AFTER
    {
        let age = age(diverged, now);
        parts.push(format!(
            "branch fatigue: {branch} left the default branch {age} ago"
        ));
    }

    parts.join("; ")
}

/// The unpushed commits if there are any, else the dirty files, else the last sign of life.
fn main_point(facts: &Facts, now: i64) -> String {
    if let Some(oldest) = facts.oldest_unpushed {
        let mut point = format!("{} unpushed ({})", facts.unpushed, age(oldest, now));
        if facts.dirty_files > 0 {
            point.push_str(", dirty tree");
        }
        return point;
    }

    let dirty = count(facts.dirty_files, "dirty file");
    if let Some(edit) = facts.last_edit
        && now.saturating_sub(edit) > COOLS_AFTER
    {
        return format!("{dirty}, untouched for {}", age(edit, now));
    }
    if facts.dirty_files > 0 {
        return dirty;
    }

    match facts.last_push {
        Some(push) => format!("clean, last push {} ago", age(push, now)),
        None => format!("clean, last commit {} ago", age(facts.last_commit, now)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::DAY;

    #[test]
    fn branch_fatigue_starts_after_a_week() {
        let facts = Facts {
            branch: Some("topic".into()),
            diverged: Some(0),
            last_push: Some(0),
            ..Facts::default()
        };

        assert!(!describe_repository(&facts, 7 * DAY).contains("fatigue"));
        assert!(describe_repository(&facts, 7 * DAY + 1).contains("fatigue"));
    }
}
