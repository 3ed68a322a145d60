//! The cache folder: results, logs, merge objects and scratch trees. Anything in it may be deleted.

mod annex;
mod json;
pub mod key;
mod layout;
mod repository;
pub mod upkeep;

pub use json::{JsonCache, machine_facts};
pub use layout::{DEMO, DEMO_LOCK, KEPT, LAST_USE, LAYERS, TREES, root};
pub use repository::Cache;
