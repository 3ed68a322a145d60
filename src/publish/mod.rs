//! Puts verdicts on GitHub, as a status, a check run or a comment.
//!
//! `statement` words what is said, `history` reads it back, `freshness` finds out whether it still
//! holds, and `publisher` decides what to post and what to leave standing.

mod best_effort;
mod channel;
mod error;
mod freshness;
mod history;
mod partners;
mod publisher;
pub mod saved;
mod statement;

pub use best_effort::BestEffort;
pub use channel::Channel;
pub use error::PublishResult;
pub use publisher::Publisher;
pub use statement::Pending;
