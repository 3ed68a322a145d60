//! The annex: a folder under the system's temporary folder that holds a cache's scratch trees.
//!
//! Tests and coverage settings often pass over paths that have a hidden part or a part named like
//! a cache, and would then see nothing of a tree under `~/.cache`.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::layout::ANNEXES;
use crate::error::{Error, IoContext, Result};
use crate::sys::{files, unix};
use crate::text;

/// Tried in this order if the user's own temporary folder does not suit.
const SYSTEM_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

/// pytest and Node look for these in every folder above a project. In a temporary folder they are
/// some other project's, and perhaps some other user's.
const SEARCHED_UPWARDS: [&str; 10] = [
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
    "conftest.py",
    "node_modules",
];

/// The annex of the cache at `root`. `None` if the trees do as well in the cache folder itself.
pub fn open_if_needed(root: &Path, checkout: &Path) -> Result<Option<PathBuf>> {
    if looks_like_checkout(root, checkout) {
        return Ok(None);
    }
    let Some(temporary) = temporary_folders().find(|folder| suits(folder, checkout)) else {
        log::debug!("no temporary folder suits scratch trees, so they stay in the cache folder");
        return Ok(None);
    };

    let private = temporary.join(private_name());
    claim(&private)?;

    // Each cache has an annex of its own, since its locks and budgets know nothing of another's.
    let annex = private.join(annex_name(root));
    files::create_folder(&annex)?;
    record(root, &annex)?;

    Ok(Some(annex))
}

/// Every annex that the cache at `root` has. There are several if `TMPDIR` varies.
pub fn all(root: &Path) -> Vec<PathBuf> {
    let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());

    // The records are gone if the cache folder was deleted by hand.
    let mut annexes: Vec<PathBuf> = temporary_folders()
        .map(|folder| folder.join(private_name()).join(annex_name(&root)))
        .collect();
    for record in files::children(&root.join(ANNEXES)) {
        if let Ok(path) = std::fs::read(record) {
            annexes.push(unix::path_from_bytes(&path));
        }
    }

    annexes.sort();
    annexes.dedup();
    annexes.retain(|annex| is_annex_of(&root, annex));
    annexes
}

/// A cleaning deletes what an annex holds, so a record is not simply believed.
fn is_annex_of(root: &Path, annex: &Path) -> bool {
    annex.ends_with(Path::new(&private_name()).join(annex_name(root)))
        && annex.parent().is_some_and(unix::is_private_folder)
        && annex.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

fn record(root: &Path, annex: &Path) -> Result<()> {
    let path = annex.as_os_str().as_encoded_bytes();
    let record = root.join(ANNEXES).join(&text::digest_bytes(path)[..16]);

    if std::fs::read(&record).is_ok_and(|recorded| recorded == path) {
        return Ok(());
    }
    files::replace(&record, |file| file.write_all(path))
}

/// Creates the user's folder, or makes sure that the one which exists is theirs alone.
fn claim(folder: &Path) -> Result<()> {
    match unix::create_private_folder(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        outcome => outcome.at("create", folder)?,
    }
    if unix::is_private_folder(folder) {
        return Ok(());
    }

    let cause = format!(
        "{} is not safe for scratch trees: it must be a folder, not a link, that belongs to you \
         and is closed to others",
        folder.display()
    );
    Err(Error::new(cause).hint("remove it, or set TMPDIR to a folder of your own"))
}

fn private_name() -> String {
    format!("preflight-{}", unix::user_id())
}

fn annex_name(root: &Path) -> String {
    text::digest_bytes(root.as_os_str().as_encoded_bytes())[..8].to_owned()
}

fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    std::iter::once(std::env::temp_dir())
        .chain(SYSTEM_FOLDERS.map(PathBuf::from))
        .filter_map(|folder| folder.canonicalize().ok())
}

fn suits(temporary: &Path, checkout: &Path) -> bool {
    let has_foreign_settings = temporary
        .ancestors()
        .filter(|folder| !checkout.starts_with(folder))
        .any(|folder| {
            SEARCHED_UPWARDS
                .iter()
                .any(|name| folder.join(name).exists())
        });

    looks_like_checkout(temporary, checkout)
        && !temporary.starts_with(checkout)
        && !has_foreign_settings
        && !temporary.ancestors().any(unix::is_open_to_tampering)
        && unix::can_hold_programs(temporary)
}

/// Whether a test that passes over some kind of path would treat the folder like the checkout.
fn looks_like_checkout(folder: &Path, checkout: &Path) -> bool {
    [is_hidden, is_named_like_cache]
        .into_iter()
        .all(|is_odd| !folder.iter().any(is_odd) || checkout.iter().any(is_odd))
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_named_like_cache(name: &OsStr) -> bool {
    name.to_string_lossy().to_lowercase().contains("cache")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_may_be_odd_only_in_the_ways_that_the_checkout_is() {
        let cases = [
            ("/home/a/scratch", "/home/a/app", true),
            ("/home/a/.local/scratch", "/home/a/app", false),
            ("/Users/a/Library/Caches/preflight", "/Users/a/app", false),
            ("/home/a/.local/scratch", "/home/a/.work/app", true),
            ("/home/a/.cache/preflight", "/home/a/.work/app", false),
            ("/home/a/.cache/preflight", "/home/a/.cache/app", true),
        ];

        for (folder, checkout, expected) in cases {
            let answer = looks_like_checkout(Path::new(folder), Path::new(checkout));
            assert_eq!(answer, expected, "{folder} for {checkout}");
        }
    }
}
