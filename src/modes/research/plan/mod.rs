//! Writes a program for a goal, from the goal's words and the project's files.

mod benchmark;
mod destination;
mod draft;
mod metric;
mod probe;
mod project;
mod report;
mod scope;
mod target;

pub use destination::destination;
pub use draft::{Draft, draft, first_note, mend};
pub use project::Project;
pub use report::{PlanReport, describe_choices, describe_saved};
