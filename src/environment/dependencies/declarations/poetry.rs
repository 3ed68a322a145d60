//! Reads Poetry's own tables, and spells their requirements as other installers do.

use toml::Value;

use super::model::{Declarations, IndexOption, ProjectFile, Role, normalize_name};
use super::requirements_file::archive_requirement;
use super::toml_values::{at, entries_at, git_url, items, items_at, text_at, texts};

pub fn read(file: &ProjectFile<'_>, document: &Value, found: &mut Declarations) {
    let Some(poetry) = at(document, "tool.poetry") else {
        return;
    };

    let mut tables = Vec::new();
    for (table, role) in [
        ("dependencies", Role::Required),
        ("dev-dependencies", Role::Optional),
    ] {
        tables.push((table.to_owned(), role, entries_at(poetry, table)));
    }
    for (name, group) in entries_at(poetry, "group") {
        let members = entries_at(group, "dependencies");
        tables.push((format!("group.{name}"), Role::Optional, members));
    }

    for (table, role, members) in tables {
        for (name, alternatives) in members {
            if name == "python" {
                continue;
            }
            for details in items(alternatives) {
                let list = if at(details, "optional") == Some(&Value::Boolean(true)) {
                    file.list("tool.poetry.extras", Role::Optional)
                } else {
                    file.list(&format!("tool.poetry.{table}"), role)
                };

                let Some(path) = text_at(details, "path") else {
                    found.add(&list, &requirement(name, details));
                    continue;
                };
                found.own_names.insert(normalize_name(name));
                if let Some(archive) = archive_requirement(file.folder(), path)
                    && markers(details).is_empty()
                {
                    found.add(&list, &archive);
                }
            }
        }
    }

    read_indexes(poetry, found);
}

/// Poetry's first primary source takes the place of the usual index.
fn read_indexes(poetry: &Value, found: &mut Declarations) {
    let mut has_primary = false;
    for source in items_at(poetry, "source") {
        let is_primary = matches!(
            text_at(source, "priority"),
            None | Some("primary" | "default")
        );

        if let Some(url) = text_at(source, "url").map(str::to_owned) {
            if is_primary && !has_primary {
                found.add_index_option(IndexOption::Index(url));
            } else {
                found.add_index_option(IndexOption::ExtraIndex(url));
            }
        }
        has_primary |= is_primary;
    }
}

fn requirement(name: &str, details: &Value) -> String {
    let mut text = name.to_owned();

    let extras = texts(items_at(details, "extras"));
    if !extras.is_empty() {
        text += &format!("[{}]", extras.join(","));
    }

    if let Some(url) = text_at(details, "git") {
        text += &format!(" @ {}", git_url(url, None, details));
    } else if let Some(url) = text_at(details, "url") {
        text += &format!(" @ {url}");
    } else if let Some(versions) = details.as_str().or_else(|| text_at(details, "version")) {
        // The standard form has no "or". The lock file's pin still says which version is meant.
        if !versions.contains('|') {
            text += &clauses(versions).join(",");
        }
    }

    let markers = markers(details);
    if !markers.is_empty() {
        text += &format!(" ; {}", markers.join(" and "));
    }
    text
}

fn markers(details: &Value) -> Vec<String> {
    let mut markers = Vec::new();

    if let Some(marker) = text_at(details, "markers") {
        markers.push(format!("({marker})"));
    }
    if let Some(platform) = text_at(details, "platform") {
        markers.push(format!("sys_platform == \"{platform}\""));
    }
    if let Some(marker) = text_at(details, "python").and_then(python_marker) {
        markers.push(marker);
    }
    markers
}

/// The marker for a range of Python versions. `None` if every version is in it.
pub fn python_marker(versions: &str) -> Option<String> {
    let mut alternatives = Vec::new();

    for alternative in versions.split('|').filter(|part| !part.is_empty()) {
        let mut conditions = Vec::new();
        for clause in clauses(alternative) {
            let (operator, version) = split_operator(&clause);
            let variable = match version.trim_end_matches(".*").split('.').count() {
                3.. => "python_full_version",
                _ => "python_version",
            };
            conditions.push(format!("{variable} {operator} \"{version}\""));
        }

        if conditions.is_empty() {
            return None;
        }
        alternatives.push(conditions.join(" and "));
    }

    if alternatives.is_empty() {
        return None;
    }
    Some(format!("({})", alternatives.join(" or ")))
}

/// Turns `^1.2` into `>=1.2` and `<2`, and so on. Commas or spaces separate Poetry's clauses.
fn clauses(versions: &str) -> Vec<String> {
    let mut clauses = Vec::new();
    let mut operator = "";

    for word in versions.split([',', ' ']) {
        let (own_operator, version) = split_operator(word);
        if !own_operator.is_empty() {
            operator = own_operator;
        }
        if version.is_empty() || version == "*" {
            continue;
        }

        match operator {
            "^" | "~" => {
                clauses.push(format!(">={version}"));
                clauses.extend(upper_bound(operator, version).map(|bound| format!("<{bound}")));
            }
            "" | "=" => clauses.push(format!("=={version}")),
            _ => clauses.push(format!("{operator}{version}")),
        }
        operator = "";
    }
    clauses
}

fn split_operator(clause: &str) -> (&str, &str) {
    let version = clause.trim_start_matches(['^', '~', '<', '>', '=', '!']);
    clause.split_at(clause.len() - version.len())
}

/// A caret keeps the first number that is not zero, and a tilde keeps the first two numbers.
fn upper_bound(operator: &str, version: &str) -> Option<String> {
    let release = version
        .split(|letter: char| !letter.is_ascii_digit() && letter != '.')
        .next()?;
    let mut numbers: Vec<u64> = release
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect();
    let last = numbers.len().checked_sub(1)?;

    let raised = match operator {
        "^" => numbers
            .iter()
            .position(|number| *number != 0)
            .unwrap_or(last),
        _ => last.min(1),
    };
    numbers.truncate(raised + 1);
    numbers[raised] = numbers[raised].checked_add(1)?;

    let parts: Vec<String> = numbers.iter().map(u64::to_string).collect();
    Some(parts.join("."))
}
