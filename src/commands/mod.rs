//! What the gate's commands do, from a plain request to a delivered result.

mod assignment;
pub mod cache;
pub mod check;
pub mod ci;
mod judge;
pub mod land;
mod no_verdict;
pub mod overview;
pub mod plan;
pub mod publish;
mod refresh;
mod request;
mod status;
pub mod wave;

pub use request::GateRequest;
pub use status::Status;
