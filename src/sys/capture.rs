//! Copies a child's output to a log of bounded size, and keeps its end in memory.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use super::files;
use crate::error::{IoContext, Result};

const LOG_LIMIT: usize = 32 << 20;
/// At least this many of a stream's last bytes stay in memory, and at most twice as many.
const TAIL_BYTES: usize = 1 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// How long to wait for a pipe to close. A daemon that outlives the command may never close it.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// The log file, which the threads for stdout and stderr share.
struct Log {
    file: File,
    /// Includes the bytes past the limit, which were not written.
    bytes_received: usize,
    first_error: Option<io::Error>,
}

impl Log {
    fn append(&mut self, bytes: &[u8]) {
        if let Err(error) = self.file.write_all(bytes) {
            self.first_error.get_or_insert(error);
        }
    }

    fn append_within_limit(&mut self, bytes: &[u8]) {
        if self.bytes_received < LOG_LIMIT {
            self.append(bytes);
        }
        self.bytes_received = self.bytes_received.saturating_add(bytes.len());
    }
}

/// The output of one child.
pub struct Capture {
    path: PathBuf,
    log: Arc<Mutex<Log>>,
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self> {
        let log = Log {
            file: files::open_to_append(path)?,
            bytes_received: 0,
            first_error: None,
        };

        Ok(Self {
            path: path.to_owned(),
            log: Arc::new(Mutex::new(log)),
        })
    }

    /// Starts a thread that reads the pipe until it closes.
    pub fn drain(&self, pipe: impl Read + Send + 'static) -> Stream {
        let (report_closed, closed) = mpsc::channel();
        let stream = Stream {
            log: Arc::clone(&self.log),
            tail: Arc::default(),
            closed,
        };

        let log = Arc::clone(&stream.log);
        let tail = Arc::clone(&stream.tail);
        std::thread::spawn(move || {
            copy_until_closed(pipe, &log, &tail);
            report_closed.send(())
        });

        stream
    }

    /// Fails if any of the output could not be written to the log.
    pub fn close(self) -> Result<()> {
        match locked(&self.log).first_error.take() {
            Some(error) => Err(error).at("write", &self.path),
            None => Ok(()),
        }
    }
}

fn copy_until_closed(mut pipe: impl Read, log: &Mutex<Log>, tail: &Mutex<Vec<u8>>) {
    let mut buffer = vec![0; READ_BUFFER_BYTES];

    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        let chunk = &buffer[..count];
        locked(log).append_within_limit(chunk);

        let mut tail = locked(tail);
        tail.extend_from_slice(chunk);
        if tail.len() > 2 * TAIL_BYTES {
            tail.drain(..TAIL_BYTES);
        }
    }
}

/// A child's stdout or stderr, while a thread reads it.
pub struct Stream {
    log: Arc<Mutex<Log>>,
    tail: Arc<Mutex<Vec<u8>>>,
    closed: mpsc::Receiver<()>,
}

impl Stream {
    /// The end of the stream. A log that was cut gets it too, since errors are usually there.
    pub fn finish(self) -> String {
        if self.closed.recv_timeout(CLOSE_TIMEOUT).is_err() {
            log::debug!("a child's output is still open, so the rest of it is not awaited");
        }

        let tail = std::mem::take(&mut *locked(&self.tail));

        let mut log = locked(&self.log);
        if log.bytes_received > LOG_LIMIT && !tail.is_empty() {
            let mebibytes = LOG_LIMIT >> 20;
            let notice = format!("\n[preflight: output cut at {mebibytes} MiB; its end follows]\n");
            log.append(notice.as_bytes());
            log.append(&tail);
        }

        String::from_utf8_lossy(&tail).into_owned()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
