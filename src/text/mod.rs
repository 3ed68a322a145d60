//! Pure text handling: decoding what people saved, escaping, and small phrases.

pub mod decode;
pub mod escape;
mod excerpt;
mod hash;
pub mod outline;
mod patterns;
mod phrases;
pub mod time;
pub mod yaml;

pub use excerpt::{first_line, last_lines, shorten, without_colour};
pub use hash::{digest, digest_bytes};
pub use patterns::{name_glob, path_glob, path_globs, pattern};
pub use phrases::{count, some_of};
