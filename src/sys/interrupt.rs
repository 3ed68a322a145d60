//! Turns SIGINT, SIGTERM and SIGHUP into an error that unwinds the command, and ends the children.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::Duration;

use super::{children, leftovers, unix};
use crate::error::{Error, Result};

/// The signal that was received, or 0 while there is none.
static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// The command has its result, and no longer waits for the threads that are still at work.
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

static EXIT_CODE: OnceLock<fn(&Error) -> u8> = OnceLock::new();

/// How long the main thread gets to unwind. It may be blocked on a lock or a prompt.
const TIME_TO_UNWIND: Duration = Duration::from_secs(2);

/// Starts to handle signals. `exit_code` is used if the main thread does not end in time.
pub fn install_with(exit_code: fn(&Error) -> u8) -> Result<()> {
    EXIT_CODE.get_or_init(|| exit_code);

    unix::on_stop_signal(stop)
        .map_err(|error| Error::new(format!("cannot handle signals: {error}")))
}

/// Acts as if preflight had been told to stop. Not for the main thread, which has to unwind.
pub fn stop_self() {
    stop(unix::STOP_SIGNAL);
}

fn stop(signal: i32) {
    RECEIVED.store(signal, Ordering::SeqCst);
    children::stop_all();

    std::thread::sleep(TIME_TO_UNWIND);
    leftovers::end_now();

    if let Some(exit_code) = EXIT_CODE.get() {
        let code = exit_code(&Error::Interrupted(signal));
        std::process::exit(code.into());
    }
}

/// Ends the children. To the threads that wait for them this looks like a signal, so that they do
/// not take a killed run for a result.
pub fn abandon_work() {
    IS_ABANDONED.store(true, Ordering::SeqCst);
    children::stop_all();
    leftovers::end_now();
}

/// Fails once the work has to stop, for whatever reason.
pub fn check() -> Result<()> {
    if IS_ABANDONED.load(Ordering::SeqCst) {
        return Err(Error::Interrupted(unix::STOP_SIGNAL));
    }
    check_signals()
}

/// Fails once preflight has been told to stop.
pub fn check_signals() -> Result<()> {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => Ok(()),
        signal => Err(Error::Interrupted(signal)),
    }
}
