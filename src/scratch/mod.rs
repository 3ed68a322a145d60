//! Scratch trees: a commit checked out away from the user's repository. This knows no language.

pub mod checkout;
mod gitmodules;
pub mod lfs;
pub mod links;
pub mod refs;
mod repository;
pub mod slot;
pub mod submodules;
