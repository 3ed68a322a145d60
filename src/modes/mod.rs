//! The commands that judge no merge. They share the gate's reports, and little else.

pub mod dream;
pub mod mycelium;
pub mod research;
pub mod sweep;
