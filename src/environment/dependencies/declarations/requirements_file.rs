//! Reads the lines of a requirements file. pip's own parser is no public interface, and uv has it
//! only inside its program.

use super::model::IndexOption;
use crate::python::layout;

const ARCHIVE_SUFFIXES: [&str; 4] = [".whl", ".tar.gz", ".zip", ".tgz"];

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    Requirement(String),
    /// `-r`, with a path that starts at this file's folder.
    Include(String),
    /// `-c`, likewise.
    Constraints(String),
    Index(IndexOption),
}

pub fn parse(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut joined = String::new();

    // The empty line at the end finishes a last line that ends with a backslash.
    for line in text.lines().chain([""]) {
        let line = without_comment(line).trim_end();
        if let Some(start) = line.strip_suffix('\\') {
            joined += start;
            continue;
        }

        joined += line;
        lines.extend(parse_line(joined.trim()));
        joined.clear();
    }
    lines
}

/// A `#` inside a word, as in a URL, starts no comment.
fn without_comment(line: &str) -> &str {
    for (position, _) in line.match_indices('#') {
        let before = &line[..position];
        if before.is_empty() || before.ends_with(char::is_whitespace) {
            return before;
        }
    }
    line
}

fn parse_line(line: &str) -> Option<Line> {
    if !line.starts_with('-') {
        return requirement(line);
    }

    let (option, value) = if line.starts_with("--") {
        line.split_once([' ', '\t', '=']).unwrap_or((line, ""))
    } else {
        line.split_at_checked(2)?
    };
    let value = value.trim().trim_matches(['"', '\'']).to_owned();

    match option {
        "-r" | "--requirement" => Some(Line::Include(value)),
        "-c" | "--constraint" => Some(Line::Constraints(value)),
        "-e" | "--editable" => requirement(&value),
        "-i" | "--index-url" => Some(Line::Index(IndexOption::Index(value))),
        "--extra-index-url" => Some(Line::Index(IndexOption::ExtraIndex(value))),
        "-f" | "--find-links" => Some(Line::Index(IndexOption::FindLinks(value))),
        "--no-index" => Some(Line::Index(IndexOption::NoIndex)),
        _ => None,
    }
}

fn requirement(line: &str) -> Option<Line> {
    // Options such as `--hash` may follow.
    let words: Vec<&str> = line
        .split_whitespace()
        .take_while(|word| !word.starts_with("--"))
        .collect();
    let first = *words.first()?;
    let text = words.join(" ");

    if let Some((url, fragment)) = first.split_once("#egg=")
        && words.len() == 1
    {
        let named = match fragment.split_once('&') {
            Some((name, rest)) => format!("{name} @ {url}#{rest}"),
            None => format!("{fragment} @ {url}"),
        };
        return Some(Line::Requirement(named));
    }

    // A folder, as in `-e .`, is a project of the repository. Its code comes from the tree.
    let is_path = first.starts_with(['.', '/'])
        || first.starts_with("file:")
        || (first.contains('/') && !first.contains([':', '@']));
    if is_path && !is_archive(first) {
        return None;
    }
    Some(Line::Requirement(text))
}

/// Whether the file is a package that can be installed.
pub fn is_archive(path: &str) -> bool {
    ARCHIVE_SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
}

/// Whether a place that holds packages is a path from some folder of the repository.
pub fn is_relative(place: &str) -> bool {
    !place.starts_with(['/', '$']) && !place.contains(':')
}

/// How a requirements file at the top would name the package at `path`, which starts at `folder`.
/// `None` unless it is a file that can be installed.
pub fn archive_requirement(folder: &str, path: &str) -> Option<String> {
    if !is_archive(path) {
        return None;
    }
    if !is_relative(path) {
        return Some(path.to_owned());
    }
    Some(format!("./{}", layout::resolve(folder, path)))
}
