//! One model of a report, shared by every mode, and one renderer for each format.

pub mod annotations;
mod document;
pub mod junit;
mod line;
pub mod markdown;
mod mermaid;
pub mod output;
pub mod terminal;
pub mod workflow;
mod wrap;

pub use document::{Block, Document, Edge, capped_list};
pub use junit::{Case, CaseResult};
pub use line::{Line, Tone, code, prose, text, toned, wire_name};
