//! Searches the project's files for the strings that `dream.brand` forbids.

use std::path::Path;

use rayon::prelude::*;

use super::issue::{Check, Issue};
use super::workspace::Workspace;
use super::{reading, store};
use crate::error::Result;
use crate::policy::{self, Brand};
use crate::text::decode::Text;
use crate::text::path_globs;

#[derive(Default)]
pub struct Findings {
    pub issues: Vec<Issue>,
    /// Remarks on the settings.
    pub notes: Vec<String>,
}

pub fn check(workspace: &Workspace) -> Result<Findings> {
    let brand = &workspace.policy.brand;
    if brand.forbidden.is_empty() || !workspace.is_on(Check::Brand) {
        return Ok(Findings::default());
    }

    let all_paths = &workspace.project_files;
    let issues = paths_to_search(brand, all_paths)?
        .par_iter()
        .flat_map_iter(|path| search_file(&workspace.root, path, &brand.forbidden))
        .collect();
    let notes = notes_on_unused_patterns(brand, all_paths)?;

    Ok(Findings { issues, notes })
}

fn paths_to_search<'a>(brand: &Brand, all_paths: &'a [String]) -> Result<Vec<&'a str>> {
    let included = path_globs(&brand.paths).map_err(|error| error.within("dream.brand"))?;
    let excluded = path_globs(&brand.except).map_err(|error| error.within("dream.brand"))?;

    let mut paths = Vec::new();
    for path in all_paths {
        // The policy and earlier reports have to quote the forbidden strings.
        if path == policy::FILE || store::is_own_output(path) {
            continue;
        }

        let is_included = brand.paths.is_empty() || included.is_match(path);
        if is_included && !excluded.is_match(path) {
            paths.push(path.as_str());
        }
    }
    Ok(paths)
}

fn notes_on_unused_patterns(brand: &Brand, all_paths: &[String]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for pattern in &brand.paths {
        let glob = path_globs(&[pattern])?;
        if !all_paths.iter().any(|path| glob.is_match(path)) {
            notes.push(format!(
                "`dream.brand.paths` has `{pattern}`, which matches no file."
            ));
        }
    }
    Ok(notes)
}

fn search_file(root: &Path, path: &str, forbidden: &[String]) -> Vec<Issue> {
    if !root.join(path).is_file() {
        return Vec::new();
    }

    let content = match reading::read_bytes(root, path) {
        Ok(bytes) => searchable_text(path, &bytes).to_lowercase(),
        Err(unreadable) => return vec![*unreadable],
    };

    let mut issues = Vec::new();
    for word in forbidden {
        if word.is_empty() {
            continue;
        }

        let lower_case = word.to_lowercase();
        for (index, line) in content.lines().enumerate() {
            if line.contains(&lower_case) {
                let message = format!("uses the forbidden `{word}`");
                issues.push(Issue::new(Check::Brand, path, message).at_line(index + 1));
            }
        }
    }
    issues
}

/// A binary file has no text. One in an old encoding is searched as far as it reads as UTF-8.
fn searchable_text(path: &str, bytes: &[u8]) -> String {
    match Text::decode(bytes) {
        Ok(text) => text.normalized(),
        Err(_) if bytes.contains(&0) => String::new(),
        Err(error) => {
            log::debug!("{path} is searched without the bytes that cannot be decoded: {error}");
            String::from_utf8_lossy(bytes).into_owned()
        }
    }
}
