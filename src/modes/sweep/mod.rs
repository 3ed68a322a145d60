//! `preflight sweep`: finds forgotten work in a folder of working copies. It only ever looks.

mod glance;
mod history;
mod landed;
mod observe;
pub mod report;
pub mod state;
pub mod wall;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::sys::{self, files};
use crate::text::yaml;
use report::{Stall, Sweep};
use state::{Declared, Sighting, State};

pub fn root(flag: Option<&Path>) -> PathBuf {
    sys::expand_home(
        &flag
            .map(Path::to_owned)
            .or_else(|| sys::variable("BONFIRE_ROOT").map(PathBuf::from))
            .unwrap_or_else(|| "~/bonfire".into()),
    )
}

pub fn sweep(root: &Path, now: i64) -> Result<Sweep> {
    let unusable = |error: std::io::Error| {
        Error::new(format!(
            "cannot read the bonfire {}: {error}",
            root.display()
        ))
        .hint("name a folder of working copies with --root or BONFIRE_ROOT")
    };
    std::fs::read_dir(root).map_err(unusable)?;
    let folders = files::children(&std::path::absolute(root).map_err(unusable)?);
    let stalls = folders
        .par_iter()
        .filter(|folder| folder.is_dir())
        .filter_map(|folder| visit(folder, now))
        .collect();
    sys::interrupt::check()?;
    Ok(Sweep::new(stalls))
}

/// `None` for a folder that is no stall.
fn visit(folder: &Path, now: i64) -> Option<Stall> {
    let entries = files::children(folder);
    let named = |wanted: &str| {
        entries
            .iter()
            .find(|entry| files::name_of(entry).eq_ignore_ascii_case(wanted))
    };
    let (construct, charter) = (named("construct.yaml"), named("CHARTER.md"));
    let sighting = match folder.join(".git").symlink_metadata() {
        Ok(_) => match Repo::at(folder).and_then(|repo| observe::observe(&repo)) {
            Ok(Some(facts)) => Sighting::Planted(Box::new(facts)),
            Ok(None) => Sighting::Seed {
                has_git: true,
                charter: charter.and_then(|file| files::modified(file)),
            },
            Err(error) => Sighting::Unreadable(error.to_string()),
        },
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            Sighting::Unreadable(error.to_string())
        }
        Err(_) => construct.or(charter).map(|_| Sighting::Seed {
            has_git: false,
            charter: charter.and_then(|file| files::modified(file)),
        })?,
    };
    let declared = construct.map_or(Declared::Nothing, |file| {
        declaration(file).unwrap_or_else(|error| Declared::Faulty(error.to_string()))
    });
    let (state, note) = state::judge(&declared, &sighting, now, &jiff::tz::TimeZone::system());
    let facts = if let Sighting::Planted(facts) = sighting {
        Some(*facts)
    } else {
        None
    };
    Some(Stall {
        name: files::name_of(folder),
        path: folder.to_string_lossy().into_owned(),
        state,
        note,
        facts,
    })
}

fn declaration(file: &Path) -> Result<Declared> {
    let bytes = files::read(file, files::TEXT_LIMIT)?.unwrap_or_default();
    let value = yaml::parse(&crate::text::decode::Text::decode(&bytes)?.normalized())?;
    let Some(keys) = value.as_object() else {
        return if value.is_null() {
            Ok(Declared::Nothing)
        } else {
            Err(Error::new("expected `key: value` lines"))
        };
    };
    let field = |key| {
        yaml::field(keys, key)
            .map(yaml::plain)
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty())
    };
    let Some(lifecycle) = field("lifecycle") else {
        return Ok(Declared::Nothing);
    };
    let state = match lifecycle.to_lowercase().as_str() {
        "archived" => State::Archived,
        "crystallized" => State::Crystallized,
        "absorbing" => State::Absorbing,
        _ => return Err(Error::new(format!("unknown lifecycle \"{lifecycle}\""))),
    };
    Ok(Declared::Lifecycle {
        state,
        reason: field("reason"),
    })
}
