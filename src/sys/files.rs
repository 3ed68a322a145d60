//! Reading with limits, writing atomically, and locking.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{interrupt, unix};
use crate::error::{Error, IoContext, Result};
use crate::text::decode::Text;

/// The largest file that is read as text, unless its reader says otherwise.
pub const TEXT_LIMIT: u64 = 16 << 20;

const TEMPORARY_PREFIX: &str = ".preflight-tmp-";

/// How long a writer may take between creating its temporary file and locking it.
const TIME_TO_LOCK: Duration = Duration::from_millis(200);

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Linux gives up on a chain of symlinks at the same length.
const MOST_SYMLINKS: usize = 40;

/// The content of a file of at most `limit` bytes, or `None` if there is no such file.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let metadata = match fs::metadata(path) {
        Ok(metadata) => metadata,
        Err(error) if is_missing(&error) => return Ok(None),
        Err(error) => return Err(error).at("read", path),
    };
    if metadata.is_dir() {
        let cause = format!("{} is a folder, not a file", path.display());
        return Err(Error::new(cause));
    }

    // A pipe has no size to look up, so one byte more than the limit is read.
    let file = File::open(path).at("read", path)?;
    let mut bytes = Vec::new();
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .at("read", path)?;

    if bytes.len() as u64 > limit {
        let cause = format!(
            "{} is over the limit of {} MiB",
            path.display(),
            limit >> 20
        );
        return Err(Error::new(cause).hint("make the file smaller"));
    }
    Ok(Some(bytes))
}

fn is_missing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

pub fn read_text(path: &Path) -> Result<Option<Text>> {
    let Some(bytes) = read(path, TEXT_LIMIT)? else {
        return Ok(None);
    };

    let text = Text::decode(&bytes).map_err(|error| error.within(path.display()))?;
    Ok(Some(text))
}

/// Like [`read_text`], for a file that the user named.
pub fn require_text(path: &Path) -> Result<Text> {
    read_text(path)?.ok_or_else(|| {
        Error::new(format!("{} does not exist", path.display())).hint("check the path")
    })
}

/// Unlike [`Path::exists`], this is also true of a link that leads nowhere.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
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
    let mut file = open_to_append(path)?;
    file.write_all(text.as_bytes()).at("write", path)
}

/// Writes a scratch file in place.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    create_folder(folder_of(path))?;
    fs::write(path, bytes).at("write", path)
}

/// Replaces a user's file in one step, keeping its mode and any symlink to it.
pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    // The shell may have sent the stream to a file that holds other output too.
    if unix::is_own_stream(path) {
        let mut stream = OpenOptions::new()
            .append(true)
            .open(path)
            .at("write", path)?;
        return stream.write_all(bytes.as_ref()).at("write", path);
    }

    // A device or a pipe cannot be replaced.
    if fs::metadata(path).is_ok_and(|meta| !meta.is_file() && !meta.is_dir()) {
        return fs::write(path, bytes).at("write", path);
    }

    let target = follow_links(path);
    remove_abandoned(folder_of(&target));

    replace(&target, |file| {
        if let Ok(old) = fs::metadata(&target) {
            file.get_ref().set_permissions(old.permissions())?;
        }
        file.write_all(bytes.as_ref())?;
        file.flush()?;
        file.get_ref().sync_data()
    })
}

/// Replaces a file in one step with an executable one.
pub fn save_script(path: &Path, script: &[u8]) -> Result<()> {
    remove_abandoned(folder_of(path));
    create_folder(folder_of(path))?;
    write_and_rename(path, unix::new_script_mode(), |file| file.write_all(script)).at("write", path)
}

/// Fills a temporary file and renames it to `path`, so that a reader sees all of it or none.
pub fn replace(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    create_folder(folder_of(path))?;
    write_and_rename(path, unix::new_file_mode(), fill).at("write", path)
}

fn write_and_rename(
    path: &Path,
    permissions: fs::Permissions,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(permissions)
        .tempfile_in(folder_of(path))?;

    // The lock tells `remove_abandoned` that the writer is alive. Not every file system has locks.
    if let Err(error) = temporary.as_file().lock() {
        log::debug!("writing {} without a lock: {error}", path.display());
    }

    let mut writer = BufWriter::new(temporary.as_file());
    fill(&mut writer)?;
    writer.flush()?;
    drop(writer);

    temporary.persist(path)?;
    Ok(())
}

/// Removes the temporary files of writers that were killed.
fn remove_abandoned(folder: &Path) {
    for entry in entries(folder) {
        if is_abandoned(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_abandoned(entry: &fs::DirEntry) -> bool {
    if !entry
        .file_name()
        .to_string_lossy()
        .starts_with(TEMPORARY_PREFIX)
    {
        return false;
    }

    // A file that is new and empty may belong to a writer that is about to lock it.
    let path = entry.path();
    let has_content = entry.metadata().is_ok_and(|metadata| metadata.len() > 0);
    let is_old = age(&path).is_some_and(|age| age > TIME_TO_LOCK);
    if !has_content && !is_old {
        return false;
    }

    File::open(&path).is_ok_and(|file| file.try_lock().is_ok())
}

/// The file behind a chain of symlinks, whether or not it exists yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_SYMLINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path = folder_of(&path).join(target);
    }
    path
}

/// Removes a file or a whole folder, even one that a test made read-only.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else {
        return Ok(());
    };
    if metadata.is_dir() {
        return remove_folder(path);
    }

    match fs::remove_file(path) {
        // Another process was removing it too.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.at("remove", path),
    }
}

fn remove_folder(folder: &Path) -> Result<()> {
    let Err(error) = fs::remove_dir_all(folder) else {
        return Ok(());
    };

    log::debug!(
        "making {} writable in order to remove it: {error}",
        folder.display()
    );
    make_folders_writable(folder);
    fs::remove_dir_all(folder).at("remove", folder)
}

fn make_folders_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, unix::owner_only());

    for entry in entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_folders_writable(&entry.path());
        }
    }
}

/// Whether a file can be made at `target`, below `tree`, without replacing anything, and without writing
/// through a symlink, which could lead out of the tree.
pub fn is_free(tree: &Path, target: &Path) -> bool {
    for path in target.ancestors() {
        if path == tree {
            break;
        }
        if path.is_symlink() || path.is_file() {
            return false;
        }
    }
    !target.exists()
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    create_folder(folder_of(to))?;
    fs::copy(from, to).at("copy to", to)?;
    Ok(())
}

/// The entries of a folder that can be read, in any order.
fn entries(folder: &Path) -> Vec<fs::DirEntry> {
    match fs::read_dir(folder) {
        Ok(listing) => listing.flatten().collect(),
        Err(_) => Vec::new(),
    }
}

/// The entries of a folder in name order; none if it cannot be listed.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = entries(folder).iter().map(fs::DirEntry::path).collect();
    paths.sort();
    paths
}

/// The last component of a path.
pub fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

fn modification_time(path: &Path) -> Option<SystemTime> {
    let metadata = fs::symlink_metadata(path).ok()?;
    metadata.modified().ok()
}

/// The time since the last modification. It is zero for a file that is dated in the future.
pub fn age(path: &Path) -> Option<Duration> {
    let modified = modification_time(path)?;
    Some(modified.elapsed().unwrap_or_default())
}

/// The time of the last modification, in seconds since the epoch.
pub fn modified(path: &Path) -> Option<i64> {
    let timestamp = jiff::Timestamp::try_from(modification_time(path)?).ok()?;
    Some(timestamp.as_second())
}

/// Size and modification time, which change when the content does.
pub fn stamp(path: &Path) -> Option<(u64, Duration)> {
    let metadata = fs::metadata(path).ok()?;
    let modified = metadata.modified().ok()?;
    let since_epoch = modified.duration_since(UNIX_EPOCH).ok()?;
    Some((metadata.len(), since_epoch))
}

/// An advisory lock, released on drop or when the process dies.
pub struct Lock(File);

impl Lock {
    pub fn shared(path: &Path) -> Result<Self> {
        let file = open_to_append(path)?;
        file.lock_shared().at("lock", path)?;
        Ok(Self(file))
    }

    /// Waits for the right to update a user's file. The lock is on its folder, which leaves no lock
    /// file behind and still holds when the file is replaced.
    pub fn beside(path: &Path) -> Result<Self> {
        let target = follow_links(path);
        let folder = folder_of(&target);
        create_folder(folder)?;

        let handle = File::open(folder).at("lock", folder)?;
        handle.lock().at("lock", folder)?;
        Ok(Self(handle))
    }

    /// Waits for the lock. It polls, so that an interrupt ends the wait.
    pub fn exclusive(path: &Path) -> Result<Self> {
        loop {
            interrupt::check()?;
            if let Some(lock) = Self::try_exclusive(path)? {
                return Ok(lock);
            }
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
    }

    /// A handle for a child process. The lock lasts for as long as that is open, even if this
    /// process is killed.
    pub(super) fn share_with_child(&self) -> io::Result<File> {
        self.0.try_clone()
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
