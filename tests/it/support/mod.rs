//! What the integration tests share: sandboxes, a sample project and a fake GitHub.

mod editors;
mod folder;
mod git;
pub mod hub;
pub mod library;
mod process;
mod ran;

pub use editors::as_people_save;
pub use folder::{BINARY, Files, Folder, GONE, python};
pub use process::{Ending, is_alive, kill, wait_until};
pub use ran::{Ran, strings};
