//! The operating system: child processes, files and the console.

mod capture;
pub mod console;
pub mod env;
pub mod files;
pub mod interrupt;
pub mod logging;
pub mod process;
pub mod unix;

pub use env::variable;

/// A path in which a leading `~` means the home folder.
pub fn expand_home(path: &std::path::Path) -> std::path::PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// Seconds since the Unix epoch.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub const DAY: i64 = 86_400;
