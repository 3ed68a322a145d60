//! The only use of serde_yaml, with the guards that it needs.

mod limits;
mod numbers;
mod parse;
mod value;

pub use limits::SIZE_LIMIT;
pub use parse::parse;
pub use value::{field, plain};
