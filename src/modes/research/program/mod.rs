//! The program: a markdown file that says what to measure, what must keep working, and what may
//! change.

mod fields;
mod fields_parser;
mod model;
mod parser;

pub use fields::Fields;
pub use model::{DEFAULT_ITERATIONS, Direction, Program, is_placeholder};
