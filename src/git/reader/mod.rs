//! The two ways to read a repository. [`Repo`](super::Repo) chooses one when it is opened.

mod in_process;
mod interface;
mod program;

pub use in_process::{GixReader, open_with_gix};
pub use interface::{FileLookup, Reader, Ref};
pub use program::ProgramReader;
