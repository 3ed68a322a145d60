//! The checks that reach beyond the memory files: paths in configuration, the brand, and versions.

use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::{Captures, Regex};
use serde_json::Value;

use super::references::{is_placeholder, split_target};
use super::report::{Check, Issue};
use super::{Workspace, read_or_issue, store};
use crate::error::{Error, Result};
use crate::policy::{self, VersionSource};
use crate::sys::files;
use crate::text::{self, outline, pattern, yaml};

static STRING_OR_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?)\*/|,(\s*[\]}])"#));
static GITHUB_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\./)?\.github/[^\n,;|]*[^/\s]\.[A-Za-z0-9]{1,8}$"));

pub fn references(root: &Path) -> Vec<Issue> {
    let names = files::children(&root.join(".github/config"))
        .into_iter()
        .map(|path| files::name_of(&path));
    let check = |name: String| {
        let file = format!(".github/config/{name}");
        read_or_issue(root, &file).map_or_else(
            |issue| vec![*issue],
            |text| references_in(root, &file, &text.normalized()),
        )
    };
    names
        .filter(|name| name.to_lowercase().ends_with(".json"))
        .flat_map(check)
        .collect()
}

fn references_in(root: &Path, file: &str, json: &str) -> Vec<Issue> {
    // Editors allow comments and trailing commas in their settings.
    let keep_data = |token: &Captures<'_>| {
        if token[0].starts_with('"') {
            token[0].to_owned()
        } else {
            token
                .get(1)
                .map_or("", |bracket| bracket.as_str())
                .to_owned()
        }
    };
    if let Err(error) =
        serde_json::from_str::<Value>(&STRING_OR_COMMENT.replace_all(json, keep_data))
    {
        return vec![Issue::new(
            Check::Unreadable,
            file,
            None,
            format!("is not valid JSON: {error}"),
        )];
    }
    let broken = |token: regex::Match<'_>| {
        let target: String = serde_json::from_str(token.as_str()).ok()?;
        let path = split_target(&target).0;
        // A command or a sentence may start with a path that exists.
        let exists = root.join(path).exists()
            || path
                .split_once(' ')
                .is_some_and(|(first, _)| root.join(first).exists());
        let issue = Issue::new(
            Check::BrokenReference,
            file,
            Some(outline::line_at(json, token.start())),
            format!("`{target}` does not exist"),
        );
        (GITHUB_FILE.is_match(path) && !is_placeholder(path) && !exists).then(|| Issue {
            target: Some(target.clone()),
            ..issue
        })
    };
    STRING_OR_COMMENT
        .find_iter(json)
        .filter(|token| token.as_str().contains(".github"))
        .filter_map(broken)
        .collect()
}

/// Every file that git does not ignore; outside a repository, every file.
fn project_files(workspace: &Workspace) -> Vec<String> {
    let mut paths = workspace
        .ask_git(|git| {
            git.args([
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ])
        })
        .unwrap_or_else(|| {
            let entries = walkdir::WalkDir::new(&workspace.root)
                .into_iter()
                .filter_entry(|entry| entry.file_name() != ".git")
                .flatten();
            entries
                .filter_map(|entry| {
                    Some(
                        entry
                            .path()
                            .strip_prefix(&workspace.root)
                            .ok()?
                            .to_str()?
                            .to_owned(),
                    )
                })
                .collect()
        });
    paths.sort();
    paths.dedup();
    paths
}

pub fn brand(workspace: &Workspace, notes: &mut Vec<String>) -> Result<Vec<Issue>> {
    let brand = &workspace.policy.brand;
    if brand.forbidden.is_empty() {
        return Ok(Vec::new());
    }
    let globs = |patterns| text::path_globs(patterns).map_err(|error| error.within("dream.brand"));
    let (wanted, excepted) = (globs(&brand.paths)?, globs(&brand.except)?);
    let paths = project_files(workspace);
    for pattern in &brand.paths {
        let glob = text::path_globs(&[pattern])?;
        if !paths.iter().any(|path| glob.is_match(path)) {
            notes.push(format!(
                "`dream.brand.paths` has `{pattern}`, which matches no file."
            ));
        }
    }
    // The policy and earlier reports quote the forbidden strings.
    let is_checked = |path: &&String| {
        (brand.paths.is_empty() || wanted.is_match(path))
            && !excepted.is_match(path)
            && *path != policy::FILE
            && !store::is_own_output(path)
    };
    let check = |path: &String| {
        let bytes = match files::read(&workspace.root.join(path), files::TEXT_LIMIT) {
            Ok(bytes) => bytes.unwrap_or_default(),
            Err(error) => {
                return vec![Issue::new(
                    Check::Unreadable,
                    path,
                    None,
                    format!("cannot be read: {error}"),
                )];
            }
        };
        let in_another_encoding = || {
            if bytes.contains(&0) {
                String::new()
            } else {
                String::from_utf8_lossy(&bytes).into_owned()
            }
        };
        let content = text::decode::Text::decode(&bytes)
            .map_or_else(|_| in_another_encoding(), |text| text.normalized())
            .to_lowercase();
        let uses = brand
            .forbidden
            .iter()
            .filter(|word| !word.is_empty())
            .flat_map(|word| {
                let lower = word.to_lowercase();
                content
                    .lines()
                    .enumerate()
                    .filter(move |(_, line)| line.contains(&lower))
                    .map(move |(at, _)| (at + 1, word))
            });
        uses.map(|(line, word)| {
            Issue::new(
                Check::Brand,
                path,
                Some(line),
                format!("uses the forbidden `{word}`"),
            )
        })
        .collect()
    };
    Ok(paths
        .par_iter()
        .filter(is_checked)
        .filter(|path| workspace.root.join(path).is_file())
        .flat_map_iter(check)
        .collect())
}

pub fn versions(workspace: &Workspace) -> Result<Vec<Issue>> {
    let (mut found, mut issues) = (Vec::new(), Vec::new());
    for source in &workspace.policy.versions {
        match read_or_issue(&workspace.root, &source.file)
            .map(|text| version_in(source, &text.normalized()))
        {
            Err(unreadable) => issues.push(*unreadable),
            Ok(version) => match version? {
                Some(version) => found.push((
                    &source.file,
                    version.trim().trim_start_matches(['v', 'V']).to_owned(),
                )),
                None => issues.push(Issue::new(
                    Check::VersionDrift,
                    &source.file,
                    None,
                    "has no version where `dream.versions` looks for one",
                )),
            },
        }
    }
    if let Some((file, _)) = found.iter().find(|(_, version)| *version != found[0].1) {
        let all: Vec<_> = found
            .iter()
            .map(|(file, version)| format!("{version} in `{file}`"))
            .collect();
        issues.push(Issue::new(
            Check::VersionDrift,
            file,
            None,
            format!("the versions differ: {}", all.join(", ")),
        ));
    }
    Ok(issues)
}

fn version_in(source: &VersionSource, content: &str) -> Result<Option<String>> {
    let bad = |cause: String| {
        Error::new(format!(
            "{}: dream.versions, for {}: {cause}",
            policy::FILE,
            source.file
        ))
        .hint("correct the entry")
    };
    let first_match = |expression: &str| {
        let found = regex::RegexBuilder::new(expression)
            .multi_line(true)
            .build()
            .map_err(|error| bad(error.to_string()))?
            .captures(content);
        Ok(found.map(|found| {
            found
                .get(1)
                .map_or(&found[0], |group| group.as_str())
                .to_owned()
        }))
    };
    let key = match (&source.key, &source.pattern) {
        (Some(key), None) => key,
        (None, Some(expression)) => return first_match(expression),
        _ => return Err(bad("give either `key` or `pattern`".into())),
    };
    let data: Option<Value> = match source.file.rsplit('.').next() {
        Some("toml") => toml::from_str(content).ok(),
        _ => serde_json::from_str(content)
            .ok()
            .or_else(|| yaml::parse(content).ok()),
    };
    let data = data.unwrap_or_default();
    // `version` in a pyproject.toml or Cargo.toml can only mean the project's.
    let tables = [
        &data,
        &data["project"],
        &data["package"],
        &data["tool"]["poetry"],
    ];
    match tables.into_iter().find_map(|table| {
        key.split('.')
            .try_fold(table, |value, part| yaml::field(value.as_object()?, part))
    }) {
        // As a number, 1.10 would be 1.1.
        Some(Value::Number(number)) => {
            let name = regex::escape(key.rsplit('.').next().unwrap_or(key));
            let uses = Regex::new(&format!(r#"(?im)(?:^|[\s"{{,]){name}"?\s*[:=]\s*([\d.]+)"#))
                .map_err(|error| bad(error.to_string()))?;
            let written = uses
                .captures_iter(content)
                .map(|found| found[1].to_owned())
                .find(|digits| digits.parse().ok() == number.as_f64());
            Ok(written.or_else(|| Some(number.to_string())))
        }
        value => Ok(value.and_then(Value::as_str).map(str::to_owned)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_that_is_a_number_is_read_from_its_own_key() {
        for (file, content) in [
            (
                "a.json",
                r#"{"api-version": 1.1, "old": {"version": 3}, "version": 1.10}"#,
            ),
            ("a.yml", "api-version: 2\nversion: 1.10"),
        ] {
            let source = super::VersionSource {
                file: file.into(),
                key: Some("version".into()),
                pattern: None,
            };
            assert_eq!(
                super::version_in(&source, content).unwrap().unwrap(),
                "1.10"
            );
        }
    }
}
