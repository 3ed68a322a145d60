//! Saves what a dream leaves in the workspace: the snapshot (JSON) and a chronicle (markdown).

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::report::Snapshot;
use crate::error::Result;
use crate::render::markdown;
use crate::render::output::to_json;
use crate::sys::files;
use crate::text::decode::Text;
use crate::text::{pattern, time};

const SNAPSHOT_FILE: &str = ".github/quality/dream-report.json";
const CHRONICLE_FOLDER: &str = ".github/episodic";
const CHRONICLES_KEPT: usize = 50;

static CHRONICLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^dream-report-[0-9]{4}-[0-9]{2}-[0-9]{2}.*\.md$"));

/// Whether a path from the workspace's root is the snapshot or a chronicle.
pub fn is_own_output(path: &str) -> bool {
    match path.strip_prefix(CHRONICLE_FOLDER) {
        Some(name) => CHRONICLE_NAME.is_match(name.trim_start_matches('/')),
        None => path == SNAPSHOT_FILE,
    }
}

/// When the saved snapshot was made, if there is one that says so.
pub fn time_of_saved_snapshot(root: &Path) -> Option<i64> {
    let text = saved_snapshot(root)?;
    let snapshot: Value = serde_json::from_str(&text.raw).ok()?;
    time::parse(snapshot["timestamp"].as_str()?)
}

/// Returns the path of the new chronicle.
pub fn save(root: &Path, snapshot: &Snapshot, now: &jiff::Zoned) -> Result<PathBuf> {
    // The snapshot may be committed, so it keeps its line endings.
    let previous = saved_snapshot(root).unwrap_or_default();
    let json = previous.with_own_endings(&to_json(snapshot)?);
    files::save(&root.join(SNAPSHOT_FILE), json)?;

    let folder = root.join(CHRONICLE_FOLDER);
    let name = format!("dream-report-{}.md", now.strftime("%Y-%m-%d-%H%M%S"));
    let chronicle = folder.join(name);
    let content = markdown::render(&snapshot.chronicle(now.date()), usize::MAX);
    files::save(&chronicle, content)?;

    remove_old_chronicles(&folder, &chronicle)?;
    Ok(chronicle)
}

fn saved_snapshot(root: &Path) -> Option<Text> {
    match files::read_text(&root.join(SNAPSHOT_FILE)) {
        Ok(text) => text,
        Err(error) => {
            log::debug!("the saved snapshot is ignored: {error}");
            None
        }
    }
}

fn remove_old_chronicles(folder: &Path, just_written: &Path) -> Result<()> {
    let mut chronicles = files::children(folder);
    chronicles.retain(|path| path.is_file() && CHRONICLE_NAME.is_match(&files::name_of(path)));

    // The names sort by date. The new one is kept even if others are dated in the future.
    for path in chronicles.iter().rev().skip(CHRONICLES_KEPT) {
        if path != just_written {
            files::remove(path)?;
        }
    }
    Ok(())
}
