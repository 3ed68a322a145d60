//! The project's own Python: finding it, and turning its imports towards a scratch tree.

mod collection;
pub mod environment;
pub mod interpreter;
pub mod layout;
pub mod overlay;
pub mod packages;
pub mod probe;
pub mod settings;
pub mod survey;
