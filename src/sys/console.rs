//! Results on stdout; diagnostics and progress on stderr.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::error::{Error, Result};
use crate::text::escape;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The room that a terminal has.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub columns: usize,
}

/// `None` unless stdout is a terminal.
pub fn size() -> Option<Size> {
    let (rows, columns) = term::Term::stdout().size_checked()?;

    Some(Size {
        rows: rows.into(),
        columns: columns.into(),
    })
}

/// Prints text that is already safe to show. Colour is dropped unless stdout is a terminal.
pub fn print(rendered: &str) -> Result<()> {
    match write_to_stdout(rendered) {
        Ok(()) => Ok(()),
        // The reader has seen enough, as in `preflight | head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(Error::new(format!("cannot write to stdout: {error}"))),
    }
}

fn write_to_stdout(rendered: &str) -> std::io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    stdout.write_all(rendered.as_bytes())?;
    stdout.flush()
}

/// Empties a terminal for the next print. A pipe or a file keeps what it has.
pub fn clear_screen() {
    let mut stdout = std::io::stdout();
    if stdout.is_terminal() {
        let _ = stdout.write_all(b"\x1b[H\x1b[2J");
    }
}

/// Prints text that is already safe to show, on stderr.
pub fn print_aside(rendered: &str) {
    let _ = BARS.suspend(|| anstream::stderr().write_all(rendered.as_bytes()));
}

/// Prints one diagnostic on stderr. It is escaped here, so the text may come from anywhere.
pub fn say(text: impl AsRef<str>) {
    print_aside(&format!("{}\n", escape::terminal(text.as_ref())));
}

pub fn warn(text: impl AsRef<str>) {
    say(format!("preflight: warning: {}", text.as_ref()));
}

/// Asks on a terminal; elsewhere the answer is no.
pub fn confirm(question: &str) -> bool {
    if !std::io::stdin().is_terminal() {
        return false;
    }

    print_aside(&format!("{question} [y/N] "));
    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);

    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// What becomes of a spinner where stderr is no terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WithoutTerminal {
    /// Its label is printed once, as a plain line.
    Announce,
    Silent,
}

/// A spinner with a label, shown on a terminal until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(label: &str, without_terminal: WithoutTerminal) -> Self {
        if !std::io::stderr().is_terminal() {
            if without_terminal == WithoutTerminal::Announce {
                say(format!("preflight: {label}"));
            }
            return Self(ProgressBar::hidden());
        }

        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {prefix} {wide_msg}")
            .expect("the built-in template is valid");
        let spinner = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(escape::terminal(label));

        let spinner = BARS.add(spinner);
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self(spinner)
    }

    pub fn is_live(&self) -> bool {
        !self.0.is_hidden()
    }

    pub fn count(&self, done: usize, total: usize) {
        self.0.set_prefix(format!("{done}/{total}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
