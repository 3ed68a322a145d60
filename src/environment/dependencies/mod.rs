//! Gives each tree the dependencies that it declares.
//!
//! The user's environment *fits* a tree if it satisfies that tree wherever the trees of the
//! invocation differ. For any other tree, what differs is installed into a *layer*, a folder in the
//! cache that goes above the environment. A tree for which that cannot be done is *unfit*.

pub mod advice;
mod catalog;
mod comparison;
mod declarations;
mod differences;
mod fit;
mod index_settings;
mod installer;
mod layer;
mod needs;
mod products;
mod project;

pub use comparison::{Dependencies, Forecast, ProjectPython, Sources};
pub use fit::{Fit, Unfit};
pub use layer::Installing;
pub use products::could_be_source;
