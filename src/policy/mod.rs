//! `.preflight.yml`: its keys, their defaults and their validation.

mod load;
mod prose;
mod schema;
#[cfg(test)]
mod spellings;
mod validate;
mod values;

pub use load::FILE;
pub use prose::Prose;
pub use schema::*;
