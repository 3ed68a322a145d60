//! Prints the records of the `log` crate for `-v` and `-vv`.

use log::{LevelFilter, Log, Metadata, Record};

use super::{child_env, command_line, console};
use crate::text::escape;

/// Shows nothing at verbosity 0, `log::info!` at 1, and also `log::debug!` at 2 or more.
pub fn install(verbosity: u8) {
    // This fails only if the logger is already installed, and then the new level still applies.
    let _ = log::set_logger(&StderrLogger);
    log::set_max_level(level_for(verbosity));
}

pub fn is_verbose() -> bool {
    log::max_level() > LevelFilter::Off
}

fn level_for(verbosity: u8) -> LevelFilter {
    match verbosity {
        0 => LevelFilter::Off,
        1 => LevelFilter::Info,
        _ => LevelFilter::Debug,
    }
}

/// Records of libraries are left out, because the HTTP client's could hold a token.
fn is_from_this_crate(target: &str) -> bool {
    target.split("::").next() == Some(env!("CARGO_CRATE_NAME"))
}

struct StderrLogger;

impl Log for StderrLogger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level() && is_from_this_crate(metadata.target())
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }

        let level = record.level().as_str().to_lowercase();
        let masked = command_line::mask(&record.args().to_string(), &child_env::tokens());
        let message = escape::one_line(&masked);
        console::say(format!("preflight: {level}: {message}"));
    }

    fn flush(&self) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_records_of_this_crate_are_shown() {
        assert!(is_from_this_crate(module_path!()));
        assert!(!is_from_this_crate("reqwest::connect"));
        assert!(!is_from_this_crate("preflight_other::client"));
    }
}
