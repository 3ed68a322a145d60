//! Copies a child's output to a log of bounded size, and keeps its end in memory.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use super::files;
use crate::error::{IoContext, Result};

const LOG_LIMIT: usize = 32 << 20;
const TAIL: usize = 1 << 20;

/// A daemon that outlives the command may hold the pipe open for ever.
const LINGER: Duration = Duration::from_millis(500);

struct Log {
    file: File,
    written: usize,
    error: Option<io::Error>,
}

impl Log {
    fn append(&mut self, bytes: &[u8]) {
        if let Err(error) = self.file.write_all(bytes) {
            self.error.get_or_insert(error);
        }
    }
}

pub struct Capture {
    path: PathBuf,
    log: Arc<Mutex<Log>>,
}

pub struct Stream {
    log: Arc<Mutex<Log>>,
    tail: Arc<Mutex<Vec<u8>>>,
    closed: mpsc::Receiver<()>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self> {
        let log = Log {
            file: files::open_to_append(path)?,
            written: 0,
            error: None,
        };
        Ok(Self {
            path: path.to_owned(),
            log: Arc::new(Mutex::new(log)),
        })
    }

    pub fn drain(&self, mut pipe: impl Read + Send + 'static) -> Stream {
        let (close, closed) = mpsc::channel();
        let stream = Stream {
            log: self.log.clone(),
            tail: Arc::default(),
            closed,
        };
        let (log, tail) = (stream.log.clone(), stream.tail.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let mut log = locked(&log);
                if log.written < LOG_LIMIT {
                    log.append(&buffer[..count]);
                }
                log.written = log.written.saturating_add(count);
                let mut tail = locked(&tail);
                tail.extend_from_slice(&buffer[..count]);
                if tail.len() > 2 * TAIL {
                    tail.drain(..TAIL);
                }
            }
            close.send(())
        });
        stream
    }

    pub fn close(self) -> Result<()> {
        locked(&self.log)
            .error
            .take()
            .map_or(Ok(()), Err)
            .at("write", &self.path)
    }
}

impl Stream {
    pub fn finish(self) -> String {
        let _ = self.closed.recv_timeout(LINGER);
        let tail = std::mem::take(&mut *locked(&self.tail));
        let mut log = locked(&self.log);
        if log.written > LOG_LIMIT && !tail.is_empty() {
            log.append(
                format!(
                    "\n[preflight: output cut at {} MiB; its end follows]\n",
                    LOG_LIMIT >> 20
                )
                .as_bytes(),
            );
            log.append(&tail);
        }
        String::from_utf8_lossy(&tail).into_owned()
    }
}
