//! Counting sessions, and the season that follows from them.

pub const WINDOW: usize = 10;
const GROWTH_BEFORE_FIRE: u64 = 15;
const GROWTH_BEFORE_ADVICE: u64 = 12;
const MAINTENANCE_BEFORE_ADVICE: u64 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Session {
    Growth,
    Maintenance,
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Pass {
    Canopy,
    Deadwood,
    Coppice,
}

impl Pass {
    pub const ALL: [Self; 3] = [Self::Canopy, Self::Deadwood, Self::Coppice];

    pub fn key(self) -> &'static str {
        match self {
            Self::Canopy => "last_canopy_run",
            Self::Deadwood => "last_deadwood_run",
            Self::Coppice => "last_coppice_run",
        }
    }

    pub fn name(self) -> &'static str {
        self.key()
            .trim_start_matches("last_")
            .trim_end_matches("_run")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    pub sessions: u64,
    pub growth: u64,
    pub maintenance: u64,
    pub fire: u64,
    pub recent: Vec<String>,
    pub growth_since_deadwood: u64,
    pub is_fire_scheduled: bool,
    pub fire_due_after: Option<u64>,
}

impl Tally {
    pub fn count(&mut self, session: Session) {
        self.sessions += 1;
        self.recent.push(session.name().to_owned());
        match session {
            Session::Growth => {
                self.growth += 1;
                self.growth_since_deadwood += 1;
                self.is_fire_scheduled |= self.growth_since_deadwood >= GROWTH_BEFORE_FIRE;
            }
            Session::Maintenance => self.maintenance += 1,
            Session::Fire => {
                self.fire += 1;
                self.ran(Pass::Deadwood);
            }
            Session::Mixed => {}
        }
        if self.fire_due_after.is_some() {
            self.schedule_fire(self.fire_due_after);
        }
    }

    pub fn ran(&mut self, pass: Pass) {
        if pass == Pass::Deadwood {
            (
                self.growth_since_deadwood,
                self.is_fire_scheduled,
                self.fire_due_after,
            ) = (0, false, None);
        }
    }

    /// A session that has been counted already means now.
    pub fn schedule_fire(&mut self, session: Option<u64>) {
        self.fire_due_after = session.filter(|session| *session > self.sessions);
        self.is_fire_scheduled |= self.fire_due_after.is_none();
    }

    /// Growth, maintenance and all sessions: of the last ten, or by the counters while the history is too short.
    fn shares(&self) -> (u64, u64, u64) {
        let window = &self.recent[self.recent.len().saturating_sub(WINDOW)..];
        if window.len() < WINDOW && (window.len() as u64) < self.sessions {
            return (self.growth, self.maintenance, self.sessions);
        }
        let number =
            |session: Session| window.iter().filter(|kind| *kind == session.name()).count() as u64;
        (
            number(Session::Growth),
            number(Session::Maintenance),
            window.len() as u64,
        )
    }

    pub fn season(&self) -> &'static str {
        match self.shares() {
            (.., 0) => "unknown",
            _ if self.is_fire_scheduled => "fire",
            (growth, _, all) if growth * 10 >= all * 7 => "growth",
            (_, maintenance, all) if maintenance * 10 >= all * 6 => "maintenance",
            _ => "balanced",
        }
    }

    pub fn advisory(&self, season: &str) -> Option<String> {
        let (unpruned, maintenance) = (
            crate::text::count(self.growth_since_deadwood as usize, "growth session"),
            self.shares().1,
        );
        match season {
            _ if self.is_fire_scheduled => {
                Some(format!("⚠️ Fire season due — {unpruned} without /deadwood"))
            }
            "growth" if self.growth_since_deadwood >= GROWTH_BEFORE_ADVICE => Some(format!(
                "🌿 {unpruned} since the last pruning: consider a /deadwood pass"
            )),
            "maintenance" if maintenance >= MAINTENANCE_BEFORE_ADVICE => Some(format!(
                "🌱 {maintenance} maintenance sessions: consider planting something new"
            )),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(sessions: &[(Session, usize)]) -> Tally {
        let mut tally = Tally::default();
        sessions
            .iter()
            .flat_map(|(session, times)| std::iter::repeat_n(*session, *times))
            .for_each(|session| tally.count(session));
        tally
    }

    #[test]
    fn each_threshold_from_both_sides() {
        assert_eq!(
            [6, 7].map(|n| after(&[(Session::Growth, n), (Session::Mixed, 10 - n)]).season()),
            ["balanced", "growth"]
        );
        assert_eq!(
            [5, 6].map(|n| after(&[(Session::Fire, 10), (Session::Maintenance, n)]).season()),
            ["balanced", "maintenance"]
        );
        assert_eq!(
            [14, 15].map(|n| after(&[(Session::Growth, n)]).season()),
            ["growth", "fire"]
        );
        assert_eq!(
            [11, 12].map(|n| after(&[(Session::Growth, n)]).advisory("growth").is_some()),
            [false, true]
        );
        assert_eq!(
            [4, 5].map(|n| after(&[(Session::Maintenance, n)])
                .advisory("maintenance")
                .is_some()),
            [false, true]
        );
    }
}
