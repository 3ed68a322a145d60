//! Reading with limits, writing atomically, and locking.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::unix;
use crate::error::{Error, IoContext, Result};
use crate::text::decode::Text;

/// The largest file that is read as text, unless its reader says otherwise.
pub const TEXT_LIMIT: u64 = 16 << 20;

const TEMPORARY_PREFIX: &str = ".preflight-tmp-";

/// The content of a regular file, or `None` if there is no such file.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let meta = match fs::metadata(path) {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(None);
        }
        other => other.at("read", path)?,
    };
    if meta.is_dir() {
        return Err(Error::new(format!(
            "{} is a folder, not a file",
            path.display()
        )));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .at("read", path)?;
    if bytes.len() as u64 > limit {
        return Err(Error::new(format!(
            "{} is over the limit of {} MiB",
            path.display(),
            limit >> 20
        ))
        .hint("make the file smaller"));
    }
    Ok(Some(bytes))
}

pub fn read_text(path: &Path) -> Result<Option<Text>> {
    read(path, TEXT_LIMIT)?
        .map(|bytes| Text::decode(&bytes).map_err(|error| error.within(path.display())))
        .transpose()
}

/// Like [`read_text`], for a file that the user named.
pub fn require_text(path: &Path) -> Result<Text> {
    read_text(path)?.ok_or_else(|| {
        Error::new(format!("{} does not exist", path.display())).hint("check the path")
    })
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn open_to_append(path: &Path) -> Result<File> {
    create_folder(folder_of(path))?;
    OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .at("write", path)
}

pub fn append(path: &Path, text: &str) -> Result<()> {
    open_to_append(path)?
        .write_all(text.as_bytes())
        .at("write", path)
}

/// Writes a scratch file in place.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    create_folder(folder_of(path))?;
    fs::write(path, bytes).at("write", path)
}

/// Replaces a user's file in one step, keeping its mode and any symlink to it.
pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if fs::metadata(path).is_ok_and(|meta| !meta.is_file() && !meta.is_dir()) {
        // A device or a pipe, such as /dev/stdout, cannot be replaced.
        return fs::write(path, bytes).at("write", path);
    }
    let target = follow_links(path);
    remove_abandoned(folder_of(&target));
    replace(&target, false, |file| {
        if let Ok(old) = fs::metadata(&target) {
            file.get_ref().set_permissions(old.permissions())?;
        }
        file.write_all(bytes.as_ref())?;
        file.flush()?;
        file.get_ref().sync_data()
    })
}

pub fn save_script(path: &Path, script: &[u8]) -> Result<()> {
    remove_abandoned(folder_of(path));
    replace(path, true, |file| file.write_all(script))
}

/// Fills a temporary file and renames it to `path`, so that a reader sees all of it or none.
pub fn replace(
    path: &Path,
    executable: bool,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let folder = folder_of(path);
    create_folder(folder)?;
    let written = || {
        let draft = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .permissions(unix::new_file_mode(executable))
            .tempfile_in(folder)?;
        // The lock tells `remove_abandoned` that the writer is alive; not every file system has locks.
        let _ = draft.as_file().lock();
        let mut buffered = BufWriter::new(draft.as_file());
        fill(&mut buffered)?;
        buffered.flush()?;
        drop(buffered);
        draft.persist(path).map(drop).map_err(|failed| failed.error)
    };
    written().at("write", path)
}

/// Removes the drafts of writers that were killed.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_draft = entry
            .file_name()
            .to_string_lossy()
            .starts_with(TEMPORARY_PREFIX);
        // A live writer's draft is empty for the moment before it takes its lock.
        let is_settled = || {
            entry.metadata().is_ok_and(|meta| meta.len() > 0)
                || age(&path) > Some(Duration::from_millis(200))
        };
        if is_draft && is_settled() && File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(path);
        }
    }
}

/// The file behind a chain of symlinks, whether or not it exists yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..40 {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path = folder_of(&path).join(target);
    }
    path
}

/// Removes a file or a whole folder, even one that a test made read-only.
pub fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        // Another process may be removing it too.
        Ok(meta) if !meta.is_dir() => fs::remove_file(path)
            .or_else(|error| {
                if error.kind() == io::ErrorKind::NotFound {
                    Ok(())
                } else {
                    Err(error)
                }
            })
            .at("remove", path),
        Ok(_) => fs::remove_dir_all(path)
            .or_else(|_| {
                unlock_folders(path);
                fs::remove_dir_all(path)
            })
            .at("remove", path),
    }
}

fn unlock_folders(folder: &Path) {
    let _ = fs::set_permissions(folder, unix::owner_only());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            unlock_folders(&entry.path());
        }
    }
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    create_folder(folder_of(to))?;
    fs::copy(from, to).map(drop).at("copy to", to)
}

/// The entries of a folder in name order; none if it cannot be listed.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub fn age(path: &Path) -> Option<Duration> {
    Some(
        SystemTime::now()
            .duration_since(fs::symlink_metadata(path).ok()?.modified().ok()?)
            .unwrap_or_default(),
    )
}

/// In seconds since the epoch.
pub fn modified(path: &Path) -> Option<i64> {
    Some(
        jiff::Timestamp::try_from(fs::symlink_metadata(path).ok()?.modified().ok()?)
            .ok()?
            .as_second(),
    )
}

/// Size and modification time, which change when the content does.
pub fn stamp(path: &Path) -> Option<(u64, Duration)> {
    let meta = fs::metadata(path).ok()?;
    Some((
        meta.len(),
        meta.modified().ok()?.duration_since(UNIX_EPOCH).ok()?,
    ))
}

/// An advisory lock, released on drop or when the process dies.
pub struct Lock(File);

impl Lock {
    pub fn shared(path: &Path) -> Result<Self> {
        let file = open_to_append(path)?;
        file.lock_shared().at("lock", path)?;
        Ok(Self(file))
    }

    /// Waits for the right to update a user's file. It locks the folder, which leaves no lock file behind
    /// and stays the same when the file is replaced.
    pub fn beside(path: &Path) -> Result<Self> {
        let target = follow_links(path);
        let folder = folder_of(&target);
        create_folder(folder)?;
        File::open(folder)
            .and_then(|held| held.lock().map(|()| Self(held)))
            .at("lock", folder)
    }

    /// `None` if somebody else holds it.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = open_to_append(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at("lock", path),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
