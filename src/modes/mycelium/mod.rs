//! `preflight mycelium`: shared memory of how a project has been worked on, so that pruning is not forgotten.

pub mod bank;
mod infer;
pub mod json;
pub mod report;
pub mod season;
mod state;
mod suspects;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sys::files::{self, Lock};
use crate::text::decode::Text;
use crate::text::{count, time};
use report::Status;
use season::{Pass, Session};
use state::State;

pub const STATE_FILE: &str = "forestry-state.json";
const BANK_FILE: &str = "docs/SUSPECT_ARCHIVE.md";

pub enum Action {
    Init,
    Status,
    /// `None` infers the type from the commits.
    Update(Option<Session>),
    Ran(Pass),
    ScheduleFire(Option<u64>),
    SuspectAdd(Option<String>),
    SuspectPromote(String),
    Revivals,
}

pub struct Forest {
    root: PathBuf,
    now: i64,
}

impl Forest {
    pub fn at(root: &Path, now: i64) -> Self {
        Self {
            root: root.to_owned(),
            now,
        }
    }

    pub fn is_planted(&self) -> bool {
        self.root.join(STATE_FILE).symlink_metadata().is_ok()
    }

    pub fn act(&self, action: &Action) -> Result<Status> {
        let path = self.root.join(STATE_FILE);
        let _updating = if matches!(action, Action::Status | Action::Revivals) {
            None
        } else {
            Some(Lock::beside(&path)?)
        };
        let (saved, mut state) = match action {
            Action::Init => (
                files::read_text(&path).ok().flatten().unwrap_or_default(),
                State::new(),
            ),
            _ => self.load(&path)?,
        };
        let before = state.clone();
        let in_state = |error: Error| {
            error
                .within(STATE_FILE)
                .hint("correct the file by hand; it was left as it is")
        };
        let mut tally = state.tally().map_err(in_state)?;
        let (old_tally, old_season) = (tally.clone(), state.season());
        let mut messages = match action {
            Action::Init => self.plant()?,
            Action::Status => Vec::new(),
            Action::Revivals => suspects::revivals(&state),
            Action::SuspectAdd(name) => suspects::add(
                &mut state,
                &self.bank()?.unwrap_or_default(),
                name.as_deref(),
            )?,
            Action::SuspectPromote(name) => self.promote(&mut state, name)?,
            Action::Update(session) => {
                let (session, why) = session.map_or_else(
                    || infer::from_commits(&self.root, state.last_updated()),
                    |session| Ok((session, String::new())),
                )?;
                tally.count(session);
                [
                    format!(
                        "🍄 Updated: session {} ({})",
                        tally.sessions,
                        session.name()
                    ),
                    why,
                ]
                .into_iter()
                .filter(|line| !line.is_empty())
                .collect()
            }
            Action::Ran(pass) => {
                state.set(pass.key(), time::iso(self.now));
                tally.ran(*pass);
                vec![format!("🍄 Recorded: /{}", pass.name())]
            }
            Action::ScheduleFire(session) => {
                tally.schedule_fire(*session);
                vec![tally.fire_due_after.map_or_else(
                    || "🔥 Fire scheduled".to_owned(),
                    |session| format!("🔥 Fire scheduled for session {session}"),
                )]
            }
        };
        let recomputes = matches!(
            action,
            Action::Update(_) | Action::Ran(_) | Action::ScheduleFire(_)
        );
        if recomputes {
            state.store(&old_tally, &tally);
            let season = tally.season();
            messages.push(if season == old_season {
                format!("Season: {season} (unchanged)")
            } else {
                format!("Season: {old_season} → {season}")
            });
            messages.extend(tally.advisory(season));
        }
        if recomputes || state != before || matches!(action, Action::Init) {
            state.set("last_updated", time::iso(self.now));
            files::save(
                &path,
                saved.encode(&saved.with_own_endings(&state.to_json()?)),
            )?;
        }
        Status::new(state, tally, messages)
    }

    fn load(&self, path: &Path) -> Result<(Text, State)> {
        let missing = || {
            Error::new(format!(
                "there is no {STATE_FILE} in {}",
                self.root.display()
            ))
            .hint("run `preflight mycelium --init`")
        };
        let text = files::read_text(path)?.ok_or_else(missing)?;
        let state = State::parse(&text.raw).map_err(|error| {
            error
                .within(format!("{STATE_FILE} is damaged"))
                .hint("mend it by hand or from git; it was left as it is")
        })?;
        Ok((text, state))
    }

    fn bank(&self) -> Result<Option<Text>> {
        files::read_text(&self.root.join(BANK_FILE))
    }

    fn plant(&self) -> Result<Vec<String>> {
        let bank = self.root.join(BANK_FILE);
        if bank.symlink_metadata().is_err() {
            files::save(&bank, bank::TEMPLATE)?;
        }
        Ok(vec![
            format!("🍄 Planted {STATE_FILE}. The root bank is {BANK_FILE}."),
            "Next: do a first canopy survey, and record it with `preflight mycelium --ran canopy`."
                .into(),
        ])
    }

    /// The root bank is written first: after a crash the name is still a suspect, and the command can be repeated.
    fn promote(&self, state: &mut State, name: &str) -> Result<Vec<String>> {
        suspects::remove(state, name)?;
        let today = time::iso(self.now);
        if let Some(bank) = self.bank()?
            && let Some(struck) = bank::strike(&bank.raw, name, today.get(..10).unwrap_or_default())
        {
            files::save(&self.root.join(BANK_FILE), bank.encode(&struck))?;
        }
        state.set(Pass::Coppice.key(), today);
        Ok(vec![format!(
            "{name} promoted. {} remaining in root bank.",
            count(state.suspects().len(), "item")
        )])
    }
}
