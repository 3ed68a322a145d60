//! Turns SIGINT and SIGTERM into an error that unwinds the command, and ends the children.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use super::{process, unix};
use crate::error::{Error, Result};

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// How long the main thread gets to unwind; it may be blocked on a lock or a prompt.
const UNWIND: Duration = Duration::from_secs(2);

pub fn install() -> Result<()> {
    unix::on_stop_signal(stop)
        .map_err(|error| Error::new(format!("cannot handle signals: {error}")))
}

/// Acts as if preflight had been told to stop. Not for the main thread, which has to unwind.
pub fn stop_self() {
    stop(unix::STOP_SIGNAL);
}

fn stop(signal: i32) {
    RECEIVED.store(signal, Ordering::SeqCst);
    process::stop_all();
    std::thread::sleep(UNWIND);
    std::process::exit(crate::cli::exit::code_of(&Error::Interrupted(signal)).into());
}

pub fn check() -> Result<()> {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => Ok(()),
        signal => Err(Error::Interrupted(signal)),
    }
}
