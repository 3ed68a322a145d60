//! Prepares the words of the command line for clap, which knows no default command.
//!
//! The first word is always the name of the program.

use std::ffi::{OsStr, OsString};

/// The flags that belong to `preflight` itself, and not to `check`.
const OWN_FLAGS: [&str; 4] = ["-h", "--help", "-V", "--version"];

/// Removes the `-v` flags that stand before everything else, and counts them. They would hide the
/// name of the command, and clap would not add them to those that follow it.
pub fn take_leading_verbosity(words: &mut Vec<OsString>) -> u8 {
    let mut total = 0;

    while let Some(count) = words.get(1).and_then(|word| verbosity_of(word)) {
        total += count;
        words.remove(1);
    }

    u8::try_from(total).unwrap_or(u8::MAX)
}

/// Makes `check` the command if there are no arguments, or if they start with one of its flags.
pub fn insert_default_command(words: &mut Vec<OsString>) {
    match words.get(1) {
        None => words.push("check".into()),
        Some(word) if is_flag_of_check(word) => words.insert(1, "check".into()),
        Some(_) => {}
    }
}

pub fn are_of_stop_hook(words: &[OsString]) -> bool {
    matches!(words, [_, command, hook, ..] if command == "hook" && hook == "stop")
}

/// How many times a word such as `-vv` gives the flag. `None` for any other word.
fn verbosity_of(word: &OsStr) -> Option<usize> {
    if word == "--verbose" {
        return Some(1);
    }

    let letters = word.to_str()?.strip_prefix('-')?;
    if letters.is_empty() || letters.chars().any(|letter| letter != 'v') {
        return None;
    }
    Some(letters.len())
}

fn is_flag_of_check(word: &OsStr) -> bool {
    let is_own = OWN_FLAGS.iter().any(|flag| word == *flag);
    word.as_encoded_bytes().starts_with(b"-") && !is_own
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_verbose_flags_do_not_hide_the_command() {
        for (given, verbosity, prepared) in [
            ("preflight", 0, "preflight check"),
            ("preflight -v", 1, "preflight check"),
            ("preflight -vv --verbose wave -v", 3, "preflight wave -v"),
            ("preflight -v --json", 1, "preflight check --json"),
            ("preflight -v --help", 1, "preflight --help"),
            ("preflight -- -v", 0, "preflight check -- -v"),
        ] {
            let mut words: Vec<OsString> = given.split(' ').map(OsString::from).collect();

            assert_eq!(take_leading_verbosity(&mut words), verbosity, "{given}");
            insert_default_command(&mut words);
            assert_eq!(words.join(OsStr::new(" ")), prepared);
        }
    }
}
