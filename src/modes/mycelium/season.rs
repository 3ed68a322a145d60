//! Counts sessions, and tells the season that follows from them.

use crate::text::count;

/// The season follows from this many of the latest sessions.
pub const WINDOW: usize = 10;

const GROWTH_SEASON_PERCENT: u64 = 70;
const MAINTENANCE_SEASON_PERCENT: u64 = 60;

const GROWTH_BEFORE_FIRE: u64 = 15;
const GROWTH_BEFORE_ADVICE: u64 = 12;
const MAINTENANCE_BEFORE_ADVICE: u64 = 5;

/// The type of one sitting of work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Session {
    Growth,
    Maintenance,
    /// A big clean-up.
    Fire,
    Mixed,
}

impl Session {
    pub fn name(self) -> &'static str {
        match self {
            Self::Growth => "growth",
            Self::Maintenance => "maintenance",
            Self::Fire => "fire",
            Self::Mixed => "mixed",
        }
    }

    /// An unknown name counts as mixed, which is neither growth nor maintenance.
    pub fn from_name(name: &str) -> Self {
        match name {
            "growth" => Self::Growth,
            "maintenance" => Self::Maintenance,
            "fire" => Self::Fire,
            _ => Self::Mixed,
        }
    }
}

/// A review of the project that the user does, and mycelium only records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// A survey.
    Canopy,
    /// A pruning.
    Deadwood,
    /// A second look at what was pruned.
    Coppice,
}

impl Pass {
    pub const ALL: [Self; 3] = [Self::Canopy, Self::Deadwood, Self::Coppice];

    pub fn name(self) -> &'static str {
        match self {
            Self::Canopy => "canopy",
            Self::Deadwood => "deadwood",
            Self::Coppice => "coppice",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Season {
    Unknown,
    Fire,
    Growth,
    Maintenance,
    Balanced,
}

impl Season {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Fire => "fire",
            Self::Growth => "growth",
            Self::Maintenance => "maintenance",
            Self::Balanced => "balanced",
        }
    }

    pub fn from_name(name: &str) -> Self {
        match name {
            "fire" => Self::Fire,
            "growth" => Self::Growth,
            "maintenance" => Self::Maintenance,
            "balanced" => Self::Balanced,
            _ => Self::Unknown,
        }
    }
}

/// The counts from which the season follows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    pub sessions: u64,
    pub growth: u64,
    pub maintenance: u64,
    pub fire: u64,
    /// The latest sessions, oldest first.
    pub recent: Vec<Session>,
    pub growth_since_deadwood: u64,
    pub is_fire_due: bool,
    /// The future session at which a fire will become due.
    pub fire_planned_for: Option<u64>,
}

/// The sessions that decide the season, counted by type.
struct Mix {
    growth: u64,
    maintenance: u64,
    total: u64,
}

impl Tally {
    pub fn count_session(&mut self, session: Session) {
        self.sessions += 1;
        self.recent.push(session);

        match session {
            Session::Growth => {
                self.growth += 1;
                self.growth_since_deadwood += 1;
                if self.growth_since_deadwood >= GROWTH_BEFORE_FIRE {
                    self.is_fire_due = true;
                }
            }
            Session::Maintenance => self.maintenance += 1,
            Session::Fire => {
                self.fire += 1;
                self.record_pruning();
            }
            Session::Mixed => {}
        }

        if self
            .fire_planned_for
            .is_some_and(|planned| planned <= self.sessions)
        {
            self.make_fire_due();
        }
    }

    pub fn record_pass(&mut self, pass: Pass) {
        if pass == Pass::Deadwood {
            self.record_pruning();
        }
    }

    /// Without a session, or with one that has been counted already, the fire is due now.
    pub fn schedule_fire(&mut self, at_session: Option<u64>) {
        match at_session {
            Some(session) if session > self.sessions => self.fire_planned_for = Some(session),
            _ => self.make_fire_due(),
        }
    }

    fn make_fire_due(&mut self) {
        self.is_fire_due = true;
        self.fire_planned_for = None;
    }

    fn record_pruning(&mut self) {
        self.growth_since_deadwood = 0;
        self.is_fire_due = false;
        self.fire_planned_for = None;
    }

    pub fn season(&self) -> Season {
        let mix = self.recent_mix();

        if mix.total == 0 {
            Season::Unknown
        } else if self.is_fire_due {
            Season::Fire
        } else if mix.growth * 100 >= mix.total * GROWTH_SEASON_PERCENT {
            Season::Growth
        } else if mix.maintenance * 100 >= mix.total * MAINTENANCE_SEASON_PERCENT {
            Season::Maintenance
        } else {
            Season::Balanced
        }
    }

    /// The season is passed in because the status goes by the one that the file states.
    pub fn advice(&self, season: Season) -> Option<String> {
        let unpruned = count(self.growth_since_deadwood as usize, "growth session");
        if self.is_fire_due {
            return Some(format!("⚠️ Fire season due — {unpruned} without /deadwood"));
        }

        if season == Season::Growth && self.growth_since_deadwood >= GROWTH_BEFORE_ADVICE {
            return Some(format!(
                "🌿 {unpruned} since the last pruning: consider a /deadwood pass"
            ));
        }

        let maintenance = self.recent_mix().maintenance;
        if season == Season::Maintenance && maintenance >= MAINTENANCE_BEFORE_ADVICE {
            return Some(format!(
                "🌱 {maintenance} maintenance sessions: consider planting something new"
            ));
        }

        None
    }

    /// A line about the fire that is planned for a later session, if there is one.
    pub fn planned_fire(&self) -> Option<String> {
        let session = self.fire_planned_for?;
        Some(format!("🔥 Fire scheduled for session {session}"))
    }

    fn recent_mix(&self) -> Mix {
        let window = &self.recent[self.recent.len().saturating_sub(WINDOW)..];

        // A state that was written by hand may have counters but little history. The counters
        // decide until the history fills the window.
        if window.len() < WINDOW && (window.len() as u64) < self.sessions {
            return Mix {
                growth: self.growth,
                maintenance: self.maintenance,
                total: self.sessions,
            };
        }

        let mut mix = Mix {
            growth: 0,
            maintenance: 0,
            total: window.len() as u64,
        };
        for session in window {
            match session {
                Session::Growth => mix.growth += 1,
                Session::Maintenance => mix.maintenance += 1,
                Session::Fire | Session::Mixed => {}
            }
        }
        mix
    }
}

#[cfg(test)]
mod tests {
    use super::Session::{Fire, Growth, Maintenance, Mixed};
    use super::*;

    fn after(runs: &[(Session, usize)]) -> Tally {
        let mut tally = Tally::default();
        for (session, times) in runs {
            for _ in 0..*times {
                tally.count_session(*session);
            }
        }
        tally
    }

    #[test]
    fn each_season_threshold_from_both_sides() {
        assert_eq!(after(&[(Growth, 6), (Mixed, 4)]).season(), Season::Balanced);
        assert_eq!(after(&[(Growth, 7), (Mixed, 3)]).season(), Season::Growth);

        assert_eq!(
            after(&[(Fire, 10), (Maintenance, 5)]).season(),
            Season::Balanced
        );
        assert_eq!(
            after(&[(Fire, 10), (Maintenance, 6)]).season(),
            Season::Maintenance
        );

        assert_eq!(after(&[(Growth, 14)]).season(), Season::Growth);
        assert_eq!(after(&[(Growth, 15)]).season(), Season::Fire);
    }

    #[test]
    fn each_advice_threshold_from_both_sides() {
        assert!(after(&[(Growth, 11)]).advice(Season::Growth).is_none());
        assert!(after(&[(Growth, 12)]).advice(Season::Growth).is_some());

        assert!(
            after(&[(Maintenance, 4)])
                .advice(Season::Maintenance)
                .is_none()
        );
        assert!(
            after(&[(Maintenance, 5)])
                .advice(Season::Maintenance)
                .is_some()
        );
    }
}
