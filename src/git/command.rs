//! Runs the git program without hooks, and turns its failures into errors.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Output;

use crate::error::{Error, FREE_SPACE, Result};
use crate::sys::process::Process;
use crate::sys::{self, unix};

/// Tells preflight's own hooks that preflight started this git; hooks declared in config ignore `core.hooksPath`.
pub const REENTRY_GUARD: &str = "PREFLIGHT_INSIDE_GIT";

pub struct Git {
    process: Process,
    args: Vec<OsString>,
    settings: usize,
    silences_hooks: bool,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        let process = Process::new("git")
            .cwd(folder)
            .env(REENTRY_GUARD, "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LC_ALL", "C");
        let settings = sys::variable("GIT_CONFIG_COUNT")
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
        let no_daemons = [
            "-c",
            "core.fsmonitor=false",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ];
        Self {
            process: process.args(no_daemons),
            args: Vec::new(),
            settings,
            silences_hooks: true,
        }
    }

    /// Git that reaches no remote, not even for the missing objects of a partial clone.
    pub fn offline(self) -> Self {
        self.env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
    }

    /// For a question about where the hooks are.
    pub fn with_users_hooks(self) -> Self {
        Self {
            silences_hooks: false,
            ..self
        }
    }

    /// Passed in the environment, so that a token is in no argument list.
    pub fn config(mut self, key: &str, value: &str) -> Self {
        let at = self.settings;
        self.settings += 1;
        self.env(&format!("GIT_CONFIG_KEY_{at}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{at}"), value)
            .env("GIT_CONFIG_COUNT", (at + 1).to_string())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.process = self.process.env(name, value);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.process = self.process.input(bytes);
        self
    }

    /// Whatever the exit code.
    pub fn output(self) -> Result<Output> {
        let no_hooks = self
            .silences_hooks
            .then(|| ["-c".to_owned(), format!("core.hooksPath={}", unix::NOWHERE)]);
        self.process
            .args(no_hooks.into_iter().flatten())
            .args(self.args)
            .output()
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let subcommand = self
            .args
            .first()
            .map(|word| word.to_string_lossy().into_owned())
            .unwrap_or_default();
        let output = self.output()?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(Self::failure(&subcommand, &output))
        }
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?)
            .trim_end()
            .to_owned())
    }

    /// For a question that git answers with a failing exit code.
    pub fn text_if_ok(self) -> Result<Option<String>> {
        let output = self.output()?;
        Ok(output.status.success().then(|| {
            String::from_utf8_lossy(&output.stdout)
                .trim_end()
                .to_owned()
        }))
    }

    /// The fields of `-z` output.
    pub fn fields(self) -> Result<Vec<String>> {
        Ok(split_nul(&self.bytes()?)
            .map(|field| String::from_utf8_lossy(field).into_owned())
            .collect())
    }

    pub fn failure(subcommand: &str, output: &Output) -> Error {
        let said = crate::text::last_lines(&String::from_utf8_lossy(&output.stderr), 6);
        let said = if said.is_empty() {
            format!("it {}", sys::process::Exit::from(output.status))
        } else {
            said
        };
        let is_full = [
            "No space left",
            "quota exceeded",
            "Out of diskspace",
            "unable to write",
        ]
        .iter()
        .any(|sign| said.contains(sign));
        Error::new(format!("git {subcommand} failed: {said}")).hint(if is_full {
            FREE_SPACE
        } else {
            "mend what git reports, then try again"
        })
    }
}

pub fn split_nul(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
}
