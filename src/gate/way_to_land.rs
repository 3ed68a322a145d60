//! The `land` command for the batch of a wave.

use super::change::Uncommitted;
use super::change_set::ChangeSet;
use super::wave_report::WayToLand;
use crate::blame::Combination;
use crate::text::escape;

/// More names than these would push the verdict off the screen.
const MOST_NAMES: usize = 20;

pub fn of(set: &ChangeSet<'_>, batch: &Combination) -> WayToLand {
    let options = &set.gate.options;
    let mut words = vec!["preflight".to_owned(), "land".to_owned()];

    // Given what the wave was given, `land` comes to the same batch.
    if batch.size() > MOST_NAMES && !options.sibling.is_empty() {
        words.extend_from_slice(&options.sibling);
    } else {
        words.extend(batch.iter().map(|id| set.change(id).as_sibling()));
    }

    if let Some(base) = &options.base {
        words.extend(["--base".to_owned(), base.clone()]);
    }
    words.extend(options.repeatable());

    let is_uncommitted = |id| set.change(id).uncommitted == Uncommitted::Included;
    WayToLand {
        command: escape::shell_line(&words),
        needs_commits: batch.iter().any(is_uncommitted),
    }
}
