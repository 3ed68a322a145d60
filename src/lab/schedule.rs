//! Numbers the full runs for whoever is waiting for them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::blame::Combination;

/// Several threads may start runs at once.
#[derive(Default)]
pub struct Schedule(Mutex<State>);

#[derive(Default)]
struct State {
    started: usize,
    to_come: Vec<Combination>,
}

impl Schedule {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, combinations: &[Combination]) {
        let mut state = self.state();
        for combination in combinations {
            if !state.to_come.contains(combination) {
                state.to_come.push(combination.clone());
            }
        }
    }

    /// For a run whose result is already there.
    pub fn skip(&self, combination: &Combination) {
        self.state().to_come.retain(|other| other != combination);
    }

    /// Gives words such as "run 3 of 5". A run that nobody expected raises the total.
    pub fn start(&self, combination: &Combination) -> String {
        self.skip(combination);

        let mut state = self.state();
        state.started += 1;
        let total = state.started + state.to_come.len();
        format!("run {} of {total}", state.started)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::ChangeId;

    #[test]
    fn the_total_follows_what_is_still_to_come() {
        let [one, two, three] = [1, 2, 3].map(|id| Combination::only(ChangeId::at(id)));
        let schedule = Schedule::default();
        schedule.expect(&[one.clone(), two.clone(), three.clone()]);

        assert_eq!(schedule.start(&one), "run 1 of 3");
        assert_eq!(schedule.start(&Combination::BASE), "run 2 of 4");
        schedule.skip(&two);
        assert_eq!(schedule.start(&three), "run 3 of 3");
    }
}
