//! Runs the git program without hooks, and turns its failures into errors.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Output;

use crate::error::{Error, Result, mentions_full_disk};
use crate::sys::files::Lock;
use crate::sys::process::{Exit, Process};
use crate::sys::{env, unix};
use crate::text;

/// Settings that keep git from leaving a process running in the background.
const NO_BACKGROUND_WORK: [&str; 3] = [
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// The events that preflight's git commands can set off. From git 2.54 on, the configuration can
/// declare hooks for them, which `core.hooksPath` does not silence.
const HOOK_EVENTS: [&str; 7] = [
    "post-index-change",
    "reference-transaction",
    "post-checkout",
    "pre-commit",
    "post-commit",
    "post-merge",
    "pre-push",
];

const FAILED_WRITE_MESSAGE: &str = "unable to write";
const OTHER_REASONS_NOT_TO_WRITE: [&str; 6] = [
    "Permission denied",
    "Read-only file system",
    "File too large",
    "Input/output error",
    "Broken pipe",
    "Connection reset",
];

/// A git command that has not been run yet.
pub struct Git {
    process: Process,
    args: Vec<OsString>,
    /// How many settings the environment holds, counting those that preflight inherited.
    setting_count: usize,
    disables_hooks: bool,
    /// The names of the hooks that the configuration declares.
    declared_hooks: Vec<String>,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        let mut process = Process::new("git")
            .cwd(folder)
            .env(env::PREFLIGHT_INSIDE_GIT, "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LC_ALL", "C");
        for setting in NO_BACKGROUND_WORK {
            process = process.unlogged_args(["-c", setting]);
        }

        let inherited_settings =
            env::variable(env::GIT_CONFIG_COUNT).and_then(|count| count.parse().ok());

        Self {
            process,
            args: Vec::new(),
            setting_count: inherited_settings.unwrap_or(0),
            disables_hooks: true,
            declared_hooks: Vec::new(),
        }
    }

    /// Git that reaches no remote, not even for the missing objects of a partial clone.
    pub fn offline(self) -> Self {
        self.env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
    }

    /// Leaves `core.hooksPath` as the user set it, so that their hooks are found and run.
    pub fn with_users_hooks(mut self) -> Self {
        self.disables_hooks = false;
        self
    }

    /// Git 2.54 can turn declared hooks off only by their names. Later versions can by event.
    pub(super) fn knowing_hooks(mut self, names: &[String]) -> Self {
        self.declared_hooks = names.to_vec();
        self
    }

    /// Adds a setting. It goes into the environment, so that no argument list or log has a token.
    pub fn config(mut self, key: &str, value: &str) -> Self {
        let index = self.setting_count;
        self.setting_count += 1;

        self.env(&format!("GIT_CONFIG_KEY_{index}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .env(env::GIT_CONFIG_COUNT, (index + 1).to_string())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.process = self.process.env(name, value);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            self.args.push(arg.as_ref().to_owned());
        }
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.process = self.process.input(bytes);
        self
    }

    /// Runs git, and leaves its exit code for the caller to judge.
    pub fn output(self) -> Result<Output> {
        self.into_process().output()
    }

    /// Like [`Self::output`], for a command that has to finish whatever becomes of preflight.
    pub fn output_uninterrupted(self, lock: &Lock) -> Result<Output> {
        // It is out of the terminal's reach, so a prompt would wait for ever.
        let git = self.env("GIT_TERMINAL_PROMPT", "0");
        git.into_process().output_uninterrupted(lock)
    }

    fn into_process(self) -> Process {
        let mut process = self.process;
        if self.disables_hooks {
            let no_hooks = format!("core.hooksPath={}", unix::NOWHERE);
            process = process.unlogged_args(["-c", &no_hooks]);

            let names = self.declared_hooks.iter().map(String::as_str);
            for hook in names.chain(HOOK_EVENTS) {
                // Git refuses a setting that it cannot split at the first `=`.
                if !hook.contains('=') {
                    process = process.unlogged_args(["-c", &format!("hook.{hook}.enabled=false")]);
                }
            }
        }

        process.args(self.args)
    }

    /// Runs git and gives its stdout. A failing exit code is an error.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let subcommand = self.args.first().cloned().unwrap_or_default();

        let output = self.output()?;
        if !output.status.success() {
            return Err(Self::failure(&subcommand.to_string_lossy(), &output));
        }
        Ok(output.stdout)
    }

    /// Like [`Self::bytes`], as text without its final newline.
    pub fn text(self) -> Result<String> {
        Ok(trimmed_text(&self.bytes()?))
    }

    /// Like [`Self::text`], for a question to which git says "no" with a failing exit code.
    pub fn text_if_ok(self) -> Result<Option<String>> {
        let output = self.output()?;
        if !output.status.success() {
            return Ok(None);
        }
        Ok(Some(trimmed_text(&output.stdout)))
    }

    /// The fields of `-z` output.
    pub fn fields(self) -> Result<Vec<String>> {
        let stdout = self.bytes()?;
        let fields = split_nul(&stdout).map(|field| String::from_utf8_lossy(field).into_owned());
        Ok(fields.collect())
    }

    /// The error for a git command that failed, with the last of what it printed.
    pub fn failure(subcommand: &str, output: &Output) -> Error {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let mut reason = text::last_lines(&stderr, 6);
        if reason.is_empty() {
            reason = format!("it {}", Exit::from(output.status));
        }
        let cause = format!("git {subcommand} failed: {reason}");

        if is_out_of_room(&stderr) {
            return Error::full_disk(cause);
        }
        Error::new(cause).hint("mend what git reports, then try again")
    }
}

/// Whether a git that printed this has met a full disk.
pub fn is_out_of_room(stderr: &str) -> bool {
    // For some writes git names no reason. It has opened the file by then, so the disk is full.
    let is_unexplained_write =
        stderr.contains(FAILED_WRITE_MESSAGE) && !mentions_any(stderr, &OTHER_REASONS_NOT_TO_WRITE);

    is_unexplained_write || mentions_full_disk(stderr)
}

fn trimmed_text(stdout: &[u8]) -> String {
    String::from_utf8_lossy(stdout).trim_end().to_owned()
}

/// Whether git printed one of the messages. They are in English, since git runs with `LC_ALL=C`.
pub fn mentions_any(stderr: &str, messages: &[&str]) -> bool {
    messages.iter().any(|message| stderr.contains(message))
}

/// The non-empty fields of `-z` output.
pub fn split_nul(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
}

#[cfg(test)]
mod tests {
    use super::is_out_of_room;

    #[test]
    fn a_failed_write_means_a_full_disk_unless_git_gives_another_reason() {
        assert!(is_out_of_room("error: unable to write file a.py"));
        assert!(is_out_of_room(
            "fatal: write error: No space left on device"
        ));

        assert!(!is_out_of_room(
            "fatal: unable to write request to remote: Broken pipe"
        ));
        assert!(!is_out_of_room(
            "error: unable to write file a: Permission denied"
        ));
    }
}
