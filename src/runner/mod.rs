//! Runs tests on a prepared tree, and turns their results into a [`crate::blame::run::Run`].
//!
//! Each kind of runner has a folder here and implements [`Runner`]. `suite.rs` chooses the runners
//! that a policy asks for, and is the only file that names them.

pub mod discipline;
mod interface;
mod pytest;
pub mod seed;
pub mod suite;
