//! `forestry-state.json`. Only the fields that an action changes are touched.

use serde_json::{Map, Value, json};

use super::json;
use super::season::{Pass, Tally};
use crate::error::{Error, Result};
use crate::text::{time, yaml};

#[derive(Debug, Clone, PartialEq)]
pub struct State(Map<String, Value>);

impl State {
    pub fn new() -> Self {
        let Value::Object(fields) = json!({
            "version": "1.0", "last_updated": null,
            "last_canopy_run": null, "last_deadwood_run": null, "last_coppice_run": null,
            "session_count": 0, "growth_sessions": 0, "maintenance_sessions": 0, "fire_sessions": 0,
            "current_season": "unknown", "fire_scheduled": false, "fire_due_after_session": null,
            "suspects": [], "notes": "", "recent_sessions": [], "growth_since_deadwood": 0,
        }) else {
            return Self(Map::new());
        };
        Self(fields)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let Value::Object(fields) = json::parse(text)? else {
            return Err(Error::new("it is not a JSON object"));
        };
        let state = Self(fields);
        match ["suspects", "recent_sessions"]
            .into_iter()
            .find(|key| state.get(key).is_some_and(|value| !value.is_array()))
        {
            Some(key) => Err(Error::new(format!("\"{key}\" is not a list"))),
            None => Ok(state),
        }
    }

    pub fn to_json(&self) -> Result<String> {
        json::render(&self.0)
    }

    /// Null counts as missing.
    pub fn get(&self, key: &str) -> Option<&Value> {
        yaml::field(&self.0, key).filter(|value| !value.is_null())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)
            .map(json::plain)
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty())
    }

    /// Under the spelling that the file already has.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let spelled = self
            .0
            .keys()
            .filter(|_| !self.0.contains_key(key))
            .find(|name| name.trim().eq_ignore_ascii_case(key));
        self.0
            .insert(spelled.map_or(key, String::as_str).to_owned(), value.into());
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self.get(key)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    pub fn suspects(&self) -> &[Value] {
        self.list("suspects")
    }

    pub fn season(&self) -> String {
        self.text("current_season")
            .map_or_else(|| "unknown".to_owned(), |season| season.to_lowercase())
    }

    pub fn last_updated(&self) -> Option<i64> {
        time::parse(&self.text("last_updated")?)
    }

    fn counter(&self, key: &str) -> Result<Option<u64>> {
        let whole = |value: &Value| {
            json::number(value)
                .filter(|number| (0.0..1e15).contains(number) && number.fract() == 0.0)
                .map(|number| number as u64)
        };
        self.get(key)
            .map(|value| {
                whole(value).ok_or_else(|| Error::new(format!("\"{key}\" is not a count")))
            })
            .transpose()
    }

    pub fn tally(&self) -> Result<Tally> {
        let or_zero = |key| self.counter(key).map(Option::unwrap_or_default);
        let (growth, maintenance, fire) = (
            or_zero("growth_sessions")?,
            or_zero("maintenance_sessions")?,
            or_zero("fire_sessions")?,
        );
        let kind = |entry: &Value| {
            yaml::plain(entry.get("type").unwrap_or(entry))
                .trim()
                .to_lowercase()
        };
        Ok(Tally {
            sessions: self
                .counter("session_count")?
                .unwrap_or(growth + maintenance + fire),
            growth,
            maintenance,
            fire,
            recent: self.list("recent_sessions").iter().map(kind).collect(),
            growth_since_deadwood: self.counter("growth_since_deadwood")?.unwrap_or(
                if self.text(Pass::Deadwood.key()).is_some() {
                    0
                } else {
                    growth
                },
            ),
            is_fire_scheduled: match self
                .text("fire_scheduled")
                .map(|flag| flag.to_lowercase())
                .as_deref()
            {
                Some("true" | "yes" | "1") => true,
                Some("false" | "no" | "0") | None => false,
                Some(_) => return Err(Error::new("\"fire_scheduled\" is neither true nor false")),
            },
            fire_due_after: self.counter("fire_due_after_session")?,
        })
    }

    pub fn store(&mut self, old: &Tally, new: &Tally) {
        let fields = |tally: &Tally| {
            [
                ("session_count", json!(tally.sessions)),
                ("growth_sessions", json!(tally.growth)),
                ("maintenance_sessions", json!(tally.maintenance)),
                ("fire_sessions", json!(tally.fire)),
                ("fire_scheduled", json!(tally.is_fire_scheduled)),
                ("fire_due_after_session", json!(tally.fire_due_after)),
            ]
        };
        fields(new)
            .into_iter()
            .zip(fields(old))
            .filter(|(new, old)| new != old)
            .for_each(|((key, value), _)| self.set(key, value));
        self.set("current_season", new.season());
        // Always written: its default depends on fields that have just changed.
        self.set("growth_since_deadwood", new.growth_since_deadwood);
        if new.sessions != old.sessions {
            let mut recent = self.list("recent_sessions").to_vec();
            recent.extend(new.recent.last().map(|kind| json!(kind)));
            // A longer history, or a richer one, was kept by hand.
            if recent.len() == super::season::WINDOW + 1 && recent[0].is_string() {
                recent.remove(0);
            }
            self.set("recent_sessions", recent);
        }
    }
}
