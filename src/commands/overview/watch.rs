//! `preflight status --watch`: keeps the overview up to date until it is interrupted.

use std::time::Duration;

use super::file_events::FileEvents;
use super::judge::Judge;
use super::report::{MODE, Overview};
use super::survey;
use crate::commands::status::Status;
use crate::error::{Error, Result};
use crate::gate::options::Options;
use crate::git::Repo;
use crate::render::output::{Output, Presentable, to_json};
use crate::sys::{console, interrupt, unix};

/// How often the gathered events and the running check are looked at. Neither reads a file.
const TICK: Duration = Duration::from_millis(250);

pub fn watch(options: &Options, output: &Output) -> Result<Status> {
    unix::lower_priority();

    let mut events = FileEvents::default();
    let mut judge = Judge::new(options);
    let mut screen = Screen {
        output,
        shown: String::new(),
    };

    let mut overview = look(options, &mut events)?;
    loop {
        // A file that is touched all the time leaves no quiet tick, although the work is the same.
        judge.observe(&overview);
        judge.start_next_if_due(&overview)?;
        screen.show(&judge.annotate(&overview))?;

        while !judge.has_just_finished() && !events.any_within(TICK) {
            interrupt::check()?;
            if judge.start_next_if_due(&overview)? {
                screen.show(&judge.annotate(&overview))?;
            }
        }

        match look(options, &mut events) {
            Ok(newer) => overview = newer,
            // Git may be halfway through something, and its next step brings another event.
            Err(error @ Error::Failed { .. }) if events.is_watching() => {
                console::warn(format!("the table may be out of date: {error}"));
            }
            Err(error) => return Err(error),
        }
    }
}

/// The repository is opened anew each time, since worktrees come and go.
fn look(options: &Options, events: &mut FileEvents) -> Result<Overview> {
    let gate = survey::open_gate(Repo::discover()?, options)?;

    events.cover(&gate)?;
    survey::take(&gate)
}

struct Screen<'a> {
    output: &'a Output,
    shown: String,
}

impl Screen<'_> {
    /// Delivers the overview unless it would look like the last one.
    fn show(&mut self, overview: &Overview) -> Result<()> {
        let rendered = if self.output.json {
            to_json(overview)?
        } else {
            overview.terminal()
        };
        if rendered == self.shown {
            return Ok(());
        }
        self.shown = rendered;

        if !self.output.json {
            console::clear_screen();
        }
        self.output.deliver(MODE, overview, false)
    }
}
