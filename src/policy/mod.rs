//! `.preflight.yml`: its keys, their defaults and their validation.

mod load;
mod schema;
mod validate;
mod values;

pub use load::FILE;
pub use schema::*;
