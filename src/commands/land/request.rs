//! What the user asked `preflight land` to do.

use crate::commands::request::GateRequest;

pub struct Request {
    pub gate: GateRequest,
    pub selection: Selection,
    pub place: Place,
    pub style: Style,
    pub is_dry_run: bool,
}

/// The changes to land.
pub struct Selection {
    /// Branches, globs and pull requests, in order.
    pub names: Vec<String>,
    /// The branches that worktrees have checked out follow them.
    pub all_worktrees: bool,
}

/// Where the changes land.
#[derive(Clone)]
pub enum Place {
    LocalBase,
    RemoteBase,
    NewBranch(String),
}

/// The kind of commit that each change becomes.
#[derive(Clone, Copy)]
pub enum Style {
    Merge,
    Squash,
}
