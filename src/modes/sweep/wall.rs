//! The wall: a markdown log with the newest sweep on top.

use std::path::Path;

use jiff::civil::Date;

use super::report::{COLUMNS, Sweep};
use crate::error::Result;
use crate::render::markdown;
use crate::sys::files::{self, Lock};
use crate::text::decode::Text;
use crate::text::{escape, outline};

/// Years of daily sweeps over hundreds of stalls.
const WALL_LIMIT: u64 = 64 << 20;

pub fn block(sweep: &Sweep, date: Date, trigger: &str) -> String {
    format!(
        "## {date} — sweep — {}\n\n{}\n",
        escape::markdown(trigger),
        markdown::table(&COLUMNS, &sweep.rows()).join("\n")
    )
}

pub fn add(path: &Path, block: &str) -> Result<()> {
    let _writing = Lock::beside(path)?;
    let wall = Text::decode(&files::read(path, WALL_LIMIT)?.unwrap_or_default())
        .map_err(|error| error.within(path.display()))?;
    files::save(path, wall.encode(&with_block(&wall, block)))
}

fn with_block(wall: &Text, block: &str) -> String {
    let is_dated = |heading: &outline::Heading| {
        heading.level == 2
            && heading
                .source
                .get(..10)
                .is_some_and(|start| start.parse::<Date>().is_ok())
    };
    let old = &wall.raw;
    match outline::headings(old).into_iter().find(is_dated) {
        Some(first) => [
            &old[..first.line_start],
            &wall.with_own_endings(&format!("{block}\n")),
            &old[first.line_start..],
        ]
        .concat(),
        None => {
            let endings = wall
                .normalized()
                .chars()
                .rev()
                .take_while(|c| *c == '\n')
                .count();
            let gap = if old.is_empty() {
                0
            } else {
                2usize.saturating_sub(endings)
            };
            format!(
                "{old}{}",
                wall.with_own_endings(&format!("{}{block}", "\n".repeat(gap)))
            )
        }
    }
}
