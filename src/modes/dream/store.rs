//! What a dream leaves in the workspace: the snapshot, and a chronicle among the newest fifty.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::report::Snapshot;
use crate::error::Result;
use crate::render::markdown;
use crate::render::output::to_json;
use crate::sys::files;
use crate::text::pattern;

pub const SNAPSHOT: &str = ".github/quality/dream-report.json";
const CHRONICLES: &str = ".github/episodic";
const CHRONICLES_KEPT: usize = 50;

static CHRONICLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^dream-report-[0-9]{4}-[0-9]{2}-[0-9]{2}.*\.md$"));

pub fn is_own_output(path: &str) -> bool {
    path == SNAPSHOT
        || path
            .strip_prefix(CHRONICLES)
            .is_some_and(|name| CHRONICLE_NAME.is_match(name.trim_start_matches('/')))
}

/// Gives the chronicle's path.
pub fn save(root: &Path, snapshot: &Snapshot, now: &jiff::Zoned) -> Result<PathBuf> {
    let old = files::read_text(&root.join(SNAPSHOT))
        .ok()
        .flatten()
        .unwrap_or_default();
    files::save(
        &root.join(SNAPSHOT),
        old.with_own_endings(&to_json(snapshot)?),
    )?;
    let chronicle = root.join(CHRONICLES).join(format!(
        "dream-report-{}.md",
        now.strftime("%Y-%m-%d-%H%M%S")
    ));
    files::save(
        &chronicle,
        markdown::render(&snapshot.chronicle(now.date()), usize::MAX),
    )?;
    let all = files::children(&root.join(CHRONICLES))
        .into_iter()
        .filter(|path| path.is_file() && CHRONICLE_NAME.is_match(&files::name_of(path)));
    all.rev()
        .skip(CHRONICLES_KEPT)
        .filter(|path| *path != chronicle)
        .try_for_each(|path| files::remove(&path))?;
    Ok(chronicle)
}
