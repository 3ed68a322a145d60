//! The installed programs that a discipline starts. A result does not outlast their upgrade.

use std::collections::BTreeMap;

use crate::cache::key::Fingerprint;
use crate::sys::files;
use crate::sys::process::find_program;

/// Stands for each program that a word of the script names. Any word counts, since in
/// `env A=1 timeout 60 node test.js` only the programs themselves know which word is another.
pub fn named_in(script: &str) -> Fingerprint {
    let is_separator = |c: char| c.is_whitespace() || ";&|()<>`'\"".contains(c);

    let mut programs = BTreeMap::new();
    for word in script.split(is_separator) {
        // A relative path names a file of the tree.
        let is_relative_path = word.contains('/') && !word.starts_with('/');

        if !is_relative_path
            && let Some(program) = find_program(word)
            && let Ok(file) = program.canonicalize()
        {
            programs.insert(word, (files::stamp(&file), file.display().to_string()));
        }
    }
    Fingerprint::of(&programs)
}
