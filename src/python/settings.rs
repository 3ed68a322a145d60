//! Reads a Python project's TOML and INI files: its name, and its settings for pytest.

use std::path::Path;

use ini::{Ini, ParseOption};
use toml::{Table, Value};

use crate::sys::files;

/// The files that pytest takes its settings from, in its order of preference.
pub const PYTEST_FILES: [&str; 7] = [
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
];

/// pytest's own settings, from one file.
#[derive(Debug, Default)]
pub struct PytestOptions(Table);

impl PytestOptions {
    /// `None` if pytest would pass over this file.
    pub fn read(file_name: &str, text: &str) -> Option<Self> {
        const SECTIONS: [&str; 4] = ["tool.pytest", ".pytest", "pytest", "tool:pytest"];

        let sections = pytest_sections(file_name, text).unwrap_or_default();
        let Some(section) = SECTIONS.iter().find_map(|name| sections.get(*name)) else {
            // A file that is named after pytest counts even when it is empty.
            return file_name.contains("pytest").then(Self::default);
        };

        let options = section.get("ini_options").unwrap_or(section);
        Some(Self(options.as_table()?.clone()))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn without(mut self, key: &str) -> Self {
        self.0.remove(key);
        self
    }

    /// The value of an option that is a list, or a string which pytest splits as a shell would.
    pub fn words(&self, key: &str) -> Vec<String> {
        match self.0.get(key) {
            Some(Value::String(text)) => shlex::split(text).unwrap_or_default(),
            Some(Value::Array(items)) => items
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.words("addopts").iter().any(|word| word == flag)
    }

    /// What `addopts` gives to a flag, as `--flag=value` or `--flag value`.
    pub fn values_of_flag(&self, flag: &str) -> Vec<String> {
        let mut values = Vec::new();
        let mut words = self.words("addopts").into_iter();
        while let Some(word) = words.next() {
            if word == flag {
                values.extend(words.next());
            } else if let Some((name, value)) = word.split_once('=')
                && name == flag
            {
                values.push(value.to_owned());
            }
        }
        values
    }
}

/// Whether a `pyproject.toml` has a table such as `tool.uv.workspace`.
pub fn declares_a_workspace(pyproject: &str) -> bool {
    let Some(document) = parse_toml("pyproject.toml", pyproject) else {
        return false;
    };
    let Some(Value::Table(tools)) = document.get("tool") else {
        return false;
    };

    tools.values().any(|tool| tool.get("workspace").is_some())
}

/// Whether two versions of a configuration file tell pytest different things.
///
/// If either version cannot be parsed, any change to the text counts.
pub fn pytest_settings_differ(file_name: &str, before: &str, after: &str) -> bool {
    if before == after {
        return false;
    }

    let before = pytest_sections(file_name, before);
    let after = pytest_sections(file_name, after);
    match (before, after) {
        (Some(before), Some(after)) => before != after,
        _ => true,
    }
}

/// Whether the sections of one tool, such as `ruff`, differ between two versions of a file that
/// several tools share. If either version cannot be parsed, any change to the text counts.
pub fn tool_settings_differ(tool: &str, file_name: &str, before: &str, after: &str) -> bool {
    let sections = |text: &str| {
        if file_name.ends_with(".toml") {
            let document = parse_toml(file_name, text)?;
            Some(value_at(&document, &["tool", tool]).cloned())
        } else {
            let document = parse_ini(file_name, text)?;
            Some(Some(Value::Table(ini_sections_of(tool, &document))))
        }
    };

    match (sections(before), sections(after)) {
        (Some(before), Some(after)) => before != after,
        _ => before != after,
    }
}

/// Whether a configuration file sets pytest's `pythonpath`.
pub fn sets_pythonpath(file_name: &str, text: &str) -> bool {
    let Some(sections) = pytest_sections(file_name, text) else {
        return false;
    };

    sections.values().any(|section| {
        let options = section.get("ini_options").unwrap_or(section);
        options.get("pythonpath").is_some()
    })
}

/// Whether a `pyproject.toml` makes its folder a project. One that only configures a linter does
/// not. One that cannot be parsed does, so that pytest runs there and reports the mistake.
pub fn describes_a_project(pyproject: &str) -> bool {
    let Some(document) = parse_toml("pyproject.toml", pyproject) else {
        return true;
    };

    document.get("project").is_some()
        || document.get("build-system").is_some()
        || value_at(&document, &["tool", "poetry"]).is_some()
        || mentions_pytest(&document)
}

/// The names that `pyproject.toml` and `setup.cfg` in `folder` give to the project.
pub fn declared_names(folder: &Path) -> Vec<String> {
    let mut names = Vec::new();

    let pyproject = read(&folder.join("pyproject.toml"));
    if let Some(document) = parse_toml("pyproject.toml", &pyproject) {
        for keys in [&["project", "name"][..], &["tool", "poetry", "name"]] {
            if let Some(Value::String(name)) = value_at(&document, keys) {
                names.push(name.clone());
            }
        }
    }

    let setup_cfg = read(&folder.join("setup.cfg"));
    if let Some(document) = parse_ini("setup.cfg", &setup_cfg)
        && let Some(name) = document.get_from(Some("metadata"), "name")
    {
        names.push(name.to_owned());
    }

    names
}

/// The sections that configure pytest or its plugins, by name. `None` if the file is malformed.
fn pytest_sections(file_name: &str, text: &str) -> Option<Table> {
    if file_name.ends_with(".toml") {
        let document = parse_toml(file_name, text)?;
        Some(pytest_tables(&document))
    } else {
        let document = parse_ini(file_name, text)?;
        Some(ini_sections_of("pytest", &document))
    }
}

fn pytest_tables(document: &Value) -> Table {
    // `pytest.toml` has its table at the top, and `pyproject.toml` below `tool`. A project
    // registers its own plugins in a table of entry points called `pytest11`.
    const PARENTS: [&[&str]; 4] = [
        &[],
        &["tool"],
        &["project", "entry-points"],
        &["tool", "poetry", "plugins"],
    ];

    let mut found = Table::new();
    for keys in PARENTS {
        let Some(Value::Table(parent)) = value_at(document, keys) else {
            continue;
        };
        for (name, table) in parent {
            if name.contains("pytest") {
                found.insert(format!("{}.{name}", keys.join(".")), table.clone());
            }
        }
    }
    found
}

fn ini_sections_of(tool: &str, document: &Ini) -> Table {
    let mut found = Table::new();
    for (name, options) in document {
        let Some(name) = name else {
            continue;
        };
        if !name.contains(tool) {
            continue;
        }

        let mut section = Table::new();
        for (key, value) in options {
            section.insert(key.to_owned(), Value::from(value));
        }
        found.insert(name.to_owned(), Value::Table(section));
    }
    found
}

/// Whether pytest is named in any key or string, as it is in a list of dependencies.
fn mentions_pytest(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("pytest"),
        Value::Array(items) => items.iter().any(mentions_pytest),
        Value::Table(table) => table
            .iter()
            .any(|(key, value)| key.contains("pytest") || mentions_pytest(value)),
        _ => false,
    }
}

fn value_at<'a>(document: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    let mut value = document;
    for key in keys {
        value = value.get(key)?;
    }
    Some(value)
}

/// The text of a file, which is empty if the file is missing or unreadable.
fn read(path: &Path) -> String {
    match files::read(path, files::TEXT_LIMIT) {
        Ok(bytes) => String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned(),
        Err(error) => {
            log::debug!("looking for the project's name: {error}");
            String::new()
        }
    }
}

fn parse_toml(file_name: &str, text: &str) -> Option<Value> {
    match text.parse::<Table>() {
        Ok(table) => Some(Value::Table(table)),
        Err(error) => {
            log::debug!("{file_name} is not valid TOML: {}", error.message());
            None
        }
    }
}

/// Parses INI as Python does: indented lines continue a value, and quotes are plain text.
pub fn parse_ini(file_name: &str, text: &str) -> Option<Ini> {
    // Python allows comment lines inside a value. The parser would end the value there, and take
    // what follows for one long key, even if a section starts in it.
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', ';']))
        .collect();

    let options = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        enabled_indented_mutiline_value: true,
        enabled_preserve_key_leading_whitespace: false,
    };
    let document = match Ini::load_from_str_opt(&lines.join("\n"), options) {
        Ok(document) => document,
        Err(error) => {
            log::debug!("{file_name} is not valid INI: {error}");
            return None;
        }
    };

    // The parser joins a line that has no `=` to the next key, where Python reports an error.
    for (_, options) in &document {
        if options.iter().any(|(key, _)| key.contains('\n')) {
            log::debug!("{file_name} is not valid INI: it has a line without a value");
            return None;
        }
    }
    Some(document)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pytests_table_counts_however_it_is_written() {
        for settings in [
            "[tool.pytest.ini_options]\naddopts = '-k a'\n",
            "  [tool.pytest.ini_options]\n  addopts = '-k a'\n",
            "tool.pytest.ini_options.addopts = '-k a'\n",
            "[tool]\npytest = { addopts = ['-k a'] }\n",
            "[project.entry-points.pytest11]\nown = '-k a'\n",
        ] {
            let edited = settings.replace("-k a", "-k b");
            assert!(pytest_settings_differ("pyproject.toml", settings, &edited));
            assert!(pytest_settings_differ("pyproject.toml", "", settings));
        }
    }

    #[test]
    fn comments_and_other_tools_do_not_count() {
        let before = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
        let after = "[project]\nversion = '2'\n[tool.pytest.ini_options]\n# Why.\naddopts = \"-q\"";
        assert!(!pytest_settings_differ("pyproject.toml", before, after));

        let before = "[flake8]\nignore =\n  E1\n[tool:pytest]\naddopts = -q\n";
        let after = "[flake8]\nignore =\n  E2\n\n[tool:pytest]\n# Why.\naddopts = -q\n\n";
        assert!(!pytest_settings_differ("setup.cfg", before, after));
    }

    #[test]
    fn a_comment_inside_an_ini_value_hides_nothing() {
        let before = "[tox]\nenvlist =\n# Old.\n  py39\n[pytest]\naddopts =\n# Slow.\n  -k a\n";
        let after = before.replace("-k a", "-k b");
        assert!(pytest_settings_differ("tox.ini", before, &after));

        let after = before.replace("py39", "py313");
        assert!(!pytest_settings_differ("tox.ini", before, &after));
    }

    #[test]
    fn a_malformed_file_differs_if_its_text_does() {
        assert!(pytest_settings_differ("pyproject.toml", "[a", "[b"));
        assert!(pytest_settings_differ("pyproject.toml", "", "[b"));
        assert!(!pytest_settings_differ("pyproject.toml", "[a", "[a"));

        let before = "[tox]\nstray\n[pytest]\naddopts = -k a\n";
        let after = before.replace("-k a", "-k b");
        assert!(pytest_settings_differ("tox.ini", before, &after));
    }

    #[test]
    fn pythonpath_counts_only_as_a_setting_of_pytest() {
        for (file_name, text) in [
            (
                "pyproject.toml",
                "[tool.pytest.ini_options]\npythonpath = 'src'",
            ),
            ("pyproject.toml", "[tool.pytest]\npythonpath = ['src']"),
            ("pytest.toml", "[pytest]\npythonpath = ['src']"),
            ("pytest.ini", "[pytest]\npythonpath = src"),
            ("setup.cfg", "[tool:pytest]\npythonpath = src"),
        ] {
            assert!(sets_pythonpath(file_name, text), "{text}");
        }

        assert!(!sets_pythonpath(
            "pytest.ini",
            "[pytest]\n# pythonpath = src"
        ));
        assert!(!sets_pythonpath(
            "pyproject.toml",
            "[tool.a]\npythonpath = 1"
        ));
    }

    #[test]
    fn a_linters_settings_do_not_make_a_project() {
        assert!(!describes_a_project("# Run pytest in api/.\n[tool.ruff]\n"));

        assert!(describes_a_project("project.name = 'shop'"));
        assert!(describes_a_project("[ tool.poetry ]"));
        assert!(describes_a_project("[dependency-groups]\ndev = ['pytest']"));
        assert!(describes_a_project("[project"));
    }

    #[test]
    fn names_are_read_from_both_files() {
        let folder = tempfile::tempdir().unwrap();
        assert!(declared_names(folder.path()).is_empty());

        let pyproject = "  [project] # Ours.\n  name = 'shop'\n[tool.other]\nname = 'no'\n";
        let setup_cfg = "[metadata]\nclassifiers =\n  A :: B\nname = old-shop\n";
        std::fs::write(folder.path().join("pyproject.toml"), pyproject).unwrap();
        std::fs::write(folder.path().join("setup.cfg"), setup_cfg).unwrap();
        assert_eq!(declared_names(folder.path()), ["shop", "old-shop"]);
    }
}
