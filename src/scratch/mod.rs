//! Scratch trees: a commit checked out away from the user's repository. This knows no language.

pub mod checkout;
mod lfs;
mod repository;
pub mod slot;
mod submodules;
