//! The operating system: child processes, files, environment variables and the console.

mod capture;
pub mod child_env;
mod children;
mod clock;
mod command_line;
pub mod console;
mod ending;
pub mod env;
pub mod files;
pub mod interrupt;
mod leftovers;
pub mod logging;
pub mod process;
mod process_table;
pub mod unix;

pub use clock::{DAY, now};
pub use env::expand_home;
