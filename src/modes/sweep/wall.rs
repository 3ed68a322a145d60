//! The wall: a markdown log with one entry for each sweep, the newest on top.

use std::path::Path;

use jiff::civil::Date;

use super::report::{COLUMNS, Order, Sweep};
use crate::error::Result;
use crate::render::markdown;
use crate::sys::files::{self, Lock};
use crate::text::decode::Text;
use crate::text::escape;
use crate::text::outline::{self, Heading};

/// In bytes. It is enough for years of daily sweeps over hundreds of stalls.
const SIZE_LIMIT: u64 = 64 << 20;

/// A dated heading, and the table of stalls.
pub fn entry(sweep: &Sweep, date: Date, trigger: &str, order: Order) -> String {
    let trigger = escape::markdown(trigger);
    let table = markdown::table(&COLUMNS, &sweep.rows(order)).join("\n");

    format!("## {date} — sweep — {trigger}\n\n{table}\n")
}

/// Adds an entry, keeping the wall's encoding, its line endings and all that it holds.
pub fn add(path: &Path, entry: &str) -> Result<()> {
    let _lock = Lock::beside(path)?;

    let bytes = files::read(path, SIZE_LIMIT)?.unwrap_or_default();
    let wall = Text::decode(&bytes).map_err(|error| error.within(path.display()))?;

    files::save(path, wall.encode(&with_entry(&wall, entry)))
}

/// The entry goes above the earlier ones, and so below any introduction that the user wrote.
fn with_entry(wall: &Text, entry: &str) -> String {
    let headings = outline::headings(&wall.raw);

    match headings.iter().find(|heading| starts_an_entry(heading)) {
        Some(newest) => {
            let (introduction, earlier) = wall.raw.split_at(newest.line_start);
            let added = wall.with_own_endings(&format!("{entry}\n"));
            format!("{introduction}{added}{earlier}")
        }
        None => {
            let added = wall.with_own_endings(&format!("{}{entry}", gap_after(wall)));
            format!("{}{added}", wall.raw)
        }
    }
}

fn starts_an_entry(heading: &Heading) -> bool {
    let Some(start) = heading.source.get(.."YYYY-MM-DD".len()) else {
        return false;
    };

    heading.level == 2 && start.parse::<Date>().is_ok()
}

/// The line breaks that it takes to leave a blank line after the wall's text.
fn gap_after(wall: &Text) -> &'static str {
    let text = wall.normalized();

    if text.is_empty() || text.ends_with("\n\n") {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    }
}
