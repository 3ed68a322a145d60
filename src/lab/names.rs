//! What people call the base and the changes.

use crate::blame::Combination;
use crate::text;

const MOST_NAMES_SHOWN: usize = 4;

pub struct Names {
    /// `None` where there is no base yet, as in a first push.
    pub base: Option<String>,
    /// In the order of the changes' ids.
    pub changes: Vec<String>,
}

impl Names {
    /// For example "main + add-role, #12".
    pub fn of(&self, combination: &Combination) -> String {
        let mut parts: Vec<String> = self.base.iter().cloned().collect();

        if !combination.is_base() {
            let changes: Vec<&str> = combination
                .iter()
                .map(|change| self.changes[change.position()].as_str())
                .collect();
            parts.push(text::some_of(&changes, MOST_NAMES_SHOWN));
        }

        parts.join(" + ")
    }
}
