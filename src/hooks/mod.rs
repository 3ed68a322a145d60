//! Git hooks. `install` puts a small script, a shim, in the place of each hook. The shims call
//! `pre_push` and `post_commit`, and the latter may start `warm` in the background.
//! `assistant` has the one hook that is not git's.

pub mod assistant;
mod conflicts;
mod context;
pub mod install;
mod links;
mod managers;
mod new_commit;
pub mod post_commit;
pub mod pre_push;
mod push_plan;
pub mod pushed;
pub mod shim;
pub mod status;
pub mod warm;
