//! Catches changes that improve the number without improving the code.
//!
//! These checks know the usual shortcuts. They do not replace reading what a run kept.

mod lost_tests;
mod measuring;
mod original_tests;
mod scripts;
mod suppressions;

pub use lost_tests::lost_tests;
pub use measuring::tampering;
pub use original_tests::with_original_tests;
