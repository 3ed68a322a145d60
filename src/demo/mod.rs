//! `preflight demo`: the real gate on a small repository in which two green branches clash.

mod python;
mod repository;
mod walkthrough;

pub use walkthrough::run;
