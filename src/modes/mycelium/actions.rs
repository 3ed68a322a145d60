//! Performs one action on a project: loads the state, changes it, and saves it.

use std::path::{Path, PathBuf};

use super::bank::{self, BANK_FILE, Fate};
use super::report::Report;
use super::season::{Pass, Session, Tally};
use super::state::{STATE_FILE, State};
use super::{infer, revivals, suspects};
use crate::error::{Error, Result};
use crate::render::output::to_json;
use crate::sys::files::{self, Lock};
use crate::text::decode::Text;
use crate::text::{count, time};

#[derive(PartialEq, Eq)]
pub enum Action {
    Init,
    ShowStatus,
    CountSession(Session),
    /// Count a session, and tell its type from the commits.
    InferSession,
    RecordPass(Pass),
    /// Without a session, the fire is due now.
    ScheduleFire {
        at_session: Option<u64>,
    },
    /// Copy the new entries of the root bank, or only those of one name.
    AddSuspects {
        only: Option<String>,
    },
    RemoveSuspect(String, Fate),
    ListRevivals,
}

impl Action {
    fn is_read_only(&self) -> bool {
        matches!(self, Self::ShowStatus | Self::ListRevivals)
    }

    fn counts_session(&self) -> bool {
        matches!(self, Self::CountSession(_) | Self::InferSession)
    }

    fn affects_season(&self) -> bool {
        matches!(
            self,
            Self::CountSession(_)
                | Self::InferSession
                | Self::RecordPass(_)
                | Self::ScheduleFire { .. }
        )
    }
}

pub struct Project {
    root: PathBuf,
    now: i64,
}

impl Project {
    pub fn new(root: &Path, now: i64) -> Self {
        Self {
            root: root.to_owned(),
            now,
        }
    }

    pub fn has_state(&self) -> bool {
        self.state_path().symlink_metadata().is_ok()
    }

    pub fn perform(&self, action: &Action) -> Result<Report> {
        // The lock is held from reading to saving, so that no concurrent update is lost.
        let _lock = if action.is_read_only() {
            None
        } else {
            Some(Lock::beside(&self.state_path())?)
        };

        let saved_text;
        let old_state;
        if *action == Action::Init {
            saved_text = self.state_text_to_replace();
            old_state = State::new();
        } else {
            saved_text = self.require_state_text()?;
            old_state = parse_state(&saved_text)?;
        }
        let old_tally = read_tally(&old_state)?;

        let mut state = old_state.clone();
        let mut tally = old_tally.clone();
        let mut messages = self.apply(action, &mut state, &mut tally)?;

        if action.affects_season() {
            state.store_tally(&old_tally, &tally);
            messages.extend(describe_season(&old_state.season_name(), &tally));
        }

        if *action == Action::Init || action.affects_season() || state != old_state {
            self.stamp(action, &mut state);
            self.save_state(&state, &saved_text)?;
        }

        Ok(Report::new(state, tally, messages))
    }

    /// Notes the time of a change, and where the next session starts.
    fn stamp(&self, action: &Action, state: &mut State) {
        if action.counts_session() {
            state.set_session_start(self.now);
            state.set_last_counted_commit(infer::current_commit(&self.root));
        } else if *action != Action::Init {
            // Until now the start may have followed from `last_updated`, which is about to move.
            state.set_session_start(state.session_start(self.now));
        }

        state.set_last_updated(self.now);
    }

    /// Returns the lines that tell the user what was done.
    fn apply(&self, action: &Action, state: &mut State, tally: &mut Tally) -> Result<Vec<String>> {
        match action {
            Action::Init => self.create_bank(),
            Action::ShowStatus => Ok(Vec::new()),
            Action::CountSession(session) => Ok(vec![count_session(tally, *session)]),
            Action::InferSession => {
                let start = state.session_start(self.now);
                let inference =
                    infer::from_commits(&self.root, start, state.last_counted_commit())?;
                let counted = count_session(tally, inference.session);
                Ok(vec![counted, inference.explanation])
            }
            Action::RecordPass(pass) => {
                state.set_last_run(*pass, self.now);
                tally.record_pass(*pass);
                Ok(vec![format!("🍄 Recorded: /{}", pass.name())])
            }
            Action::ScheduleFire { at_session } => Ok(vec![schedule_fire(tally, *at_session)]),
            Action::AddSuspects { only } => {
                suspects::add(state, &self.bank_text()?, only.as_deref())
            }
            Action::RemoveSuspect(name, fate) => self.remove_suspect(state, name, *fate),
            Action::ListRevivals => Ok(revivals::describe(state, &self.bank_text()?, self.now)),
        }
    }

    /// An existing root bank is kept.
    fn create_bank(&self) -> Result<Vec<String>> {
        let path = self.bank_path();
        if path.symlink_metadata().is_err() {
            files::save(&path, bank::TEMPLATE)?;
        }

        let done = format!("🍄 Planted {STATE_FILE}. The root bank is {BANK_FILE}.");
        let next = "Next: do a first canopy survey, and record it with \
                    `preflight mycelium --ran canopy`.";
        Ok(vec![done, next.to_owned()])
    }

    /// The root bank is saved before the state. After a crash between the two, the name is still a
    /// suspect, and the command can be repeated.
    fn remove_suspect(&self, state: &mut State, name: &str, fate: Fate) -> Result<Vec<String>> {
        suspects::remove(state, name)?;

        let timestamp = time::iso(self.now);
        let date = timestamp.split('T').next().unwrap_or_default();
        if let Some(bank) = files::read_text(&self.bank_path())?
            && let Some(struck) = bank::strike(&bank.raw, name, fate, date)
        {
            files::save(&self.bank_path(), bank.encode(&struck))?;
        }

        // Deciding on a suspect is the work of a coppice pass.
        state.set_last_run(Pass::Coppice, self.now);

        let remaining = count(state.suspects().len(), "item");
        Ok(vec![format!(
            "{name} {}. {remaining} remaining in root bank.",
            fate.name()
        )])
    }

    fn state_path(&self) -> PathBuf {
        self.root.join(STATE_FILE)
    }

    fn bank_path(&self) -> PathBuf {
        self.root.join(BANK_FILE)
    }

    /// Empty if there is no root bank.
    fn bank_text(&self) -> Result<String> {
        let bank = files::read_text(&self.bank_path())?;
        Ok(bank.unwrap_or_default().raw)
    }

    fn require_state_text(&self) -> Result<Text> {
        let Some(text) = files::read_text(&self.state_path())? else {
            let cause = format!("there is no {STATE_FILE} in {}", self.root.display());
            return Err(Error::new(cause).hint("run `preflight mycelium --init`"));
        };
        Ok(text)
    }

    /// Only the encoding and line endings of this text are used, so it need not be readable.
    fn state_text_to_replace(&self) -> Text {
        match files::read_text(&self.state_path()) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => {
                log::debug!("the new state is saved as plain UTF-8: {error}");
                Text::default()
            }
        }
    }

    /// Saves in the encoding and with the line endings that the file had.
    fn save_state(&self, state: &State, previous: &Text) -> Result<()> {
        let json = previous.with_own_endings(&to_json(state)?);
        files::save(&self.state_path(), previous.encode(&json))
    }
}

fn parse_state(text: &Text) -> Result<State> {
    State::parse(&text.raw).map_err(|error| {
        error
            .within(format!("{STATE_FILE} is damaged"))
            .hint("mend it by hand or from git; it was left as it is")
    })
}

fn read_tally(state: &State) -> Result<Tally> {
    state.tally().map_err(|error| {
        error
            .within(STATE_FILE)
            .hint("correct the file by hand; it was left as it is")
    })
}

fn count_session(tally: &mut Tally, session: Session) -> String {
    tally.count_session(session);
    format!(
        "🍄 Updated: session {} ({})",
        tally.sessions,
        session.name()
    )
}

fn schedule_fire(tally: &mut Tally, at_session: Option<u64>) -> String {
    tally.schedule_fire(at_session);
    tally
        .planned_fire()
        .unwrap_or_else(|| "🔥 Fire scheduled".to_owned())
}

fn describe_season(old_name: &str, tally: &Tally) -> Vec<String> {
    let season = tally.season();
    let name = season.name();

    let mut lines = Vec::new();
    if name == old_name {
        lines.push(format!("Season: {name} (unchanged)"));
    } else {
        lines.push(format!("Season: {old_name} → {name}"));
    }

    if let Some(advice) = tally.advice(season) {
        lines.push(advice);
    }
    lines
}
