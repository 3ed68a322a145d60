//! The content of `forestry-state.json`.
//!
//! People edit this file, so it is kept as JSON and not as a struct. An action touches only the
//! fields that it changes.

use serde::Serialize;
use serde_json::Value;

use super::json::{self, Json, Object};
use super::season::{Pass, Season, Session, Tally, WINDOW};
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::sys::DAY;
use crate::text::time;

pub const STATE_FILE: &str = "forestry-state.json";

const LAST_UPDATED: &str = "last_updated";
const SESSION_COUNT: &str = "session_count";
const GROWTH_SESSIONS: &str = "growth_sessions";
const MAINTENANCE_SESSIONS: &str = "maintenance_sessions";
const FIRE_SESSIONS: &str = "fire_sessions";
const CURRENT_SEASON: &str = "current_season";
const FIRE_SCHEDULED: &str = "fire_scheduled";
const FIRE_DUE_AFTER_SESSION: &str = "fire_due_after_session";
const SUSPECTS: &str = "suspects";
const NOTES: &str = "notes";
const RECENT_SESSIONS: &str = "recent_sessions";
const GROWTH_SINCE_DEADWOOD: &str = "growth_since_deadwood";
const SESSION_START: &str = "session_start";
const LAST_COUNTED_COMMIT: &str = "last_counted_commit";

/// Counters are read as floats, which are exact for every whole number below this.
const COUNTER_LIMIT: f64 = 1e15;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct State(Object);

impl State {
    /// The state of a project that has had no session.
    pub fn new() -> Self {
        let mut state = Self(Object::default());

        state.set("version", "1.0");
        state.set(LAST_UPDATED, Value::Null);
        for pass in Pass::ALL {
            state.set(&last_run_key(pass), Value::Null);
        }
        state.set(SESSION_COUNT, 0);
        state.set(GROWTH_SESSIONS, 0);
        state.set(MAINTENANCE_SESSIONS, 0);
        state.set(FIRE_SESSIONS, 0);
        state.set(CURRENT_SEASON, Season::Unknown.name());
        state.set(FIRE_SCHEDULED, false);
        state.set(FIRE_DUE_AFTER_SESSION, Value::Null);
        state.set_list(SUSPECTS, Vec::new());
        state.set(NOTES, "");
        state.set_list(RECENT_SESSIONS, Vec::new());
        state.set(GROWTH_SINCE_DEADWOOD, 0);

        state
    }

    pub fn parse(text: &str) -> Result<Self> {
        let Json::Object(fields) = json::parse(text)? else {
            return Err(Error::new("it is not a JSON object"));
        };
        let state = Self(fields);

        for key in [SUSPECTS, RECENT_SESSIONS] {
            if let Some(value) = state.get(key)
                && !matches!(value, Json::Array(_))
            {
                return Err(Error::new(format!("\"{key}\" is not a list")));
            }
        }

        Ok(state)
    }

    /// A field that is null counts as missing.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    pub fn suspects(&self) -> &[Json] {
        self.list(SUSPECTS)
    }

    pub fn set_suspects(&mut self, suspects: Vec<Json>) {
        self.set_list(SUSPECTS, suspects);
    }

    pub fn notes(&self) -> Option<String> {
        self.text(NOTES)
    }

    /// The season that the file states, in lower case. After an edit by hand it may be any word.
    pub fn season_name(&self) -> String {
        match self.text(CURRENT_SEASON) {
            Some(name) => name.to_lowercase(),
            None => Season::Unknown.name().to_owned(),
        }
    }

    /// When the work began that no session has counted yet. A state that does not say so goes by
    /// its last update, and one without either time goes back a day.
    pub fn session_start(&self, now: i64) -> i64 {
        let times = [SESSION_START, LAST_UPDATED].map(|key| time::parse(&self.text(key)?));
        times.into_iter().flatten().min().unwrap_or(now - DAY)
    }

    pub fn set_session_start(&mut self, start: i64) {
        self.set(SESSION_START, time::iso(start));
    }

    /// The commit that was checked out when the last session was counted.
    pub fn last_counted_commit(&self) -> Option<CommitId> {
        let id = self.text(LAST_COUNTED_COMMIT)?;
        let is_id = id.chars().all(|digit| digit.is_ascii_hexdigit());
        is_id.then(|| CommitId::new(id))
    }

    pub fn set_last_counted_commit(&mut self, commit: Option<CommitId>) {
        if let Some(commit) = commit {
            self.set(LAST_COUNTED_COMMIT, commit.as_str());
        }
    }

    pub fn last_updated_text(&self) -> Option<String> {
        self.text(LAST_UPDATED)
    }

    pub fn set_last_updated(&mut self, now: i64) {
        self.set(LAST_UPDATED, time::iso(now));
    }

    /// When a pass was last done, as the file has it.
    pub fn last_run(&self, pass: Pass) -> Option<String> {
        self.text(&last_run_key(pass))
    }

    pub fn set_last_run(&mut self, pass: Pass, now: i64) {
        self.set(&last_run_key(pass), time::iso(now));
    }

    /// Reads the counts. One that is missing is worked out from the others.
    pub fn tally(&self) -> Result<Tally> {
        let growth = self.counter(GROWTH_SESSIONS)?.unwrap_or(0);
        let maintenance = self.counter(MAINTENANCE_SESSIONS)?.unwrap_or(0);
        let fire = self.counter(FIRE_SESSIONS)?.unwrap_or(0);
        let sessions = self
            .counter(SESSION_COUNT)?
            .unwrap_or(growth + maintenance + fire);

        let growth_since_deadwood = match self.counter(GROWTH_SINCE_DEADWOOD)? {
            Some(stated) => stated,
            None if self.last_run(Pass::Deadwood).is_some() => 0,
            None => growth,
        };

        Ok(Tally {
            sessions,
            growth,
            maintenance,
            fire,
            recent: self.list(RECENT_SESSIONS).iter().map(session_of).collect(),
            growth_since_deadwood,
            is_fire_due: self.flag(FIRE_SCHEDULED)?,
            fire_planned_for: self.counter(FIRE_DUE_AFTER_SESSION)?,
        })
    }

    /// Writes the counts that have changed, and the season.
    pub fn store_tally(&mut self, old: &Tally, new: &Tally) {
        self.set_if_changed(SESSION_COUNT, old.sessions, new.sessions);
        self.set_if_changed(GROWTH_SESSIONS, old.growth, new.growth);
        self.set_if_changed(MAINTENANCE_SESSIONS, old.maintenance, new.maintenance);
        self.set_if_changed(FIRE_SESSIONS, old.fire, new.fire);
        self.set_if_changed(FIRE_SCHEDULED, old.is_fire_due, new.is_fire_due);
        self.set_if_changed(
            FIRE_DUE_AFTER_SESSION,
            old.fire_planned_for,
            new.fire_planned_for,
        );

        self.set(CURRENT_SEASON, new.season().name());

        // This is always written, because its default depends on fields that may just have changed.
        self.set(GROWTH_SINCE_DEADWOOD, new.growth_since_deadwood);

        if new.sessions != old.sessions
            && let Some(session) = new.recent.last()
        {
            self.add_to_history(*session);
        }
    }

    fn add_to_history(&mut self, session: Session) {
        let mut history = self.list(RECENT_SESSIONS).to_vec();

        // A history that is longer than the window, or whose oldest entry is more than a name, was
        // written by hand. Nothing is dropped from it.
        if history.len() == WINDOW && matches!(history[0], Json::String(_)) {
            history.remove(0);
        }

        history.push(Json::String(session.name().to_owned()));
        self.set_list(RECENT_SESSIONS, history);
    }

    /// A blank field counts as missing.
    fn text(&self, key: &str) -> Option<String> {
        let text = self.get(key)?.to_plain_text().trim().to_owned();
        if text.is_empty() { None } else { Some(text) }
    }

    fn list(&self, key: &str) -> &[Json] {
        match self.get(key) {
            Some(Json::Array(items)) => items,
            _ => &[],
        }
    }

    fn counter(&self, key: &str) -> Result<Option<u64>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };

        if let Some(number) = value.as_number()
            && (0.0..COUNTER_LIMIT).contains(&number)
            && number.fract() == 0.0
        {
            return Ok(Some(number as u64));
        }
        Err(Error::new(format!("\"{key}\" is not a count")))
    }

    /// A missing flag is false.
    fn flag(&self, key: &str) -> Result<bool> {
        let Some(text) = self.text(key) else {
            return Ok(false);
        };

        match text.to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(Error::new(format!("\"{key}\" is neither true nor false"))),
        }
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.set(key, Json::from(value.into()));
    }

    fn set_list(&mut self, key: &str, items: Vec<Json>) {
        self.0.set(key, Json::Array(items));
    }

    fn set_if_changed<T: PartialEq + Into<Value>>(&mut self, key: &str, old: T, new: T) {
        if new != old {
            self.set(key, new);
        }
    }
}

fn last_run_key(pass: Pass) -> String {
    format!("last_{}_run", pass.name())
}

/// An entry of the history is a name, or an object that has the name as its `type`.
fn session_of(entry: &Json) -> Session {
    let name = entry.field("type").unwrap_or(entry).to_plain_text();
    Session::from_name(&name.trim().to_lowercase())
}
