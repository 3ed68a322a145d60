//! Writes a program for a goal, from the goal's words and the project's files.

mod destination;
mod draft;
mod goal;
mod metric;
mod project;
mod report;

pub use destination::destination;
pub use draft::{draft, first_note, mend};
pub use project::Project;
pub use report::{PlanReport, describe_choices, describe_saved};
