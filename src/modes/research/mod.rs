//! `preflight research`: from a goal to a measured improvement. The binary measures and decides; it holds no model.

mod brief;
pub mod command_line;
pub mod compute;
mod decide;
mod gaming;
pub mod hypothesis;
pub mod ideas;
pub mod judge;
pub mod plan;
pub mod program;
mod report;
pub mod run;
mod scripts;
pub mod site;
pub mod state;
mod trial;
