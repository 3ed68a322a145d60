//! The project's own Python: finding it, and turning its imports towards a scratch tree.

pub mod environment;
pub mod interpreter;
pub mod layout;
pub mod overlay;
pub mod probe;
pub mod settings;
