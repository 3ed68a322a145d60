//! Compiles the program's regular expressions and the user's globs.

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet, GlobSetBuilder};
use regex::Regex;

use crate::error::{Error, Result};

/// A regular expression that is part of the program.
pub fn pattern(expression: &str) -> Regex {
    Regex::new(expression).expect("a built-in pattern is valid")
}

/// Path patterns: `*` stays within a folder, `**` crosses folders, and a folder means all below it.
pub fn path_globs(patterns: &[impl AsRef<str>]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();

    for pattern in patterns {
        let pattern = normalize(pattern.as_ref());
        set.add(path_glob(pattern)?);
        set.add(path_glob(&format!("{pattern}/**"))?);
    }

    set.build().map_err(bad_glob)
}

fn normalize(pattern: &str) -> &str {
    let bare = pattern
        .trim()
        .trim_start_matches("./")
        .trim_end_matches('/');
    match bare {
        "" | "." => "**",
        _ => bare,
    }
}

/// One path pattern, which does not take in what lies below a folder that it matches.
pub fn path_glob(pattern: &str) -> Result<Glob> {
    GlobBuilder::new(pattern)
        .literal_separator(true)
        .build()
        .map_err(bad_glob)
}

/// A pattern for branch names, in which `*` also matches `/`.
pub fn name_glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = Glob::new(pattern).map_err(bad_glob)?;
    Ok(glob.compile_matcher())
}

fn bad_glob(error: globset::Error) -> Error {
    Error::new(error.to_string()).hint("correct the pattern")
}
