//! Reads `setup.cfg`, and as much of `setup.py` as can be seen without running it.

use std::sync::LazyLock;

use ini::Ini;
use regex::Regex;

use super::model::{Declarations, List, ProjectFile, Role};
use crate::text::pattern;

const STRING: &str = r#""([^"\n]*)"|'([^'\n]*)'"#;

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bname\s*=\s*["']([\w.-]+)["']"#));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^|\s)#.*$"));
static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(STRING));
static INSTALL_REQUIRES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)install_requires\s*=\s*\[((?:{STRING}|[\s,])*)\]"
    ))
});
static VERSIONED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[A-Za-z][\w.-]*(\[[\w, -]*\])?\s*(==|>=|<=|~=|!=|<|>)\s*\d"));

pub fn name_in_settings(document: &Ini) -> Option<&str> {
    document.get_from(Some("metadata"), "name")
}

/// Gives the requirements files that `file:` names, each with its role.
pub fn read_settings(
    file: &ProjectFile<'_>,
    document: &Ini,
    found: &mut Declarations,
) -> Vec<(String, Role)> {
    let mut lists: Vec<(List, &str)> = Vec::new();
    for (key, role) in [
        ("install_requires", Role::Required),
        ("tests_require", Role::Optional),
    ] {
        if let Some(value) = document.get_from(Some("options"), key) {
            lists.push((file.list(key, role), value));
        }
    }
    for (extra, value) in section(document, "options.extras_require") {
        lists.push((file.list(extra, Role::Optional), value));
    }

    let mut named_files = Vec::new();
    for (list, value) in lists {
        if let Some(paths) = value.trim().strip_prefix("file:") {
            let paths = paths.split(',').map(|path| path.trim().to_owned());
            named_files.extend(paths.map(|path| (path, list.role)));
            continue;
        }

        // `%(name)s` repeats another list, which is read by itself.
        for line in lines(value).iter().filter(|line| !line.starts_with("%(")) {
            found.add(&list, line);
        }
    }

    if let Some(project) = file.project {
        for (group, value) in section(document, "options.entry_points") {
            for line in lines(value) {
                if let Some((name, target)) = line.split_once('=') {
                    found.add_entry_point(project, group, name, target);
                }
            }
        }
    }

    named_files
}

fn section<'a>(document: &'a Ini, name: &str) -> Vec<(&'a str, &'a str)> {
    match document.section(Some(name)) {
        Some(section) => section.iter().collect(),
        None => Vec::new(),
    }
}

fn lines(value: &str) -> Vec<String> {
    let value = COMMENT.replace_all(value, "");
    value.lines().map(|line| line.trim().to_owned()).collect()
}

pub fn name_in_script(script: &str) -> Option<&str> {
    let (_, arguments) = script.rsplit_once("setup(")?;
    Some(NAME.captures(arguments)?.get(1)?.as_str())
}

/// Takes a literal `install_requires`, and any other string that is a name with a version.
pub fn read_script(file: &ProjectFile<'_>, script: &str, found: &mut Declarations) {
    let script = COMMENT.replace_all(script, "");

    let mut required = Vec::new();
    if let Some(list) = INSTALL_REQUIRES
        .captures(&script)
        .and_then(|all| all.get(1))
    {
        required = literals(list.as_str());
    }
    for text in &required {
        found.add(&file.list("install_requires", Role::Required), text);
    }

    for text in literals(&script) {
        if VERSIONED.is_match(text) && !required.contains(&text) {
            found.add(&file.list("elsewhere", Role::Optional), text);
        }
    }
}

fn literals(code: &str) -> Vec<&str> {
    LITERAL
        .captures_iter(code)
        .filter_map(|quoted| quoted.get(1).or(quoted.get(2)))
        .map(|content| content.as_str())
        .collect()
}
