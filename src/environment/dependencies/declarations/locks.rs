//! Reads the pins of `uv.lock`, `poetry.lock`, `pdm.lock` and `pylock.toml`.

use toml::Value;

use super::model::{Declarations, List, Role, normalize_name};
use super::poetry;
use super::toml_values::{at, entries, git_url, items_at, text_at, texts};

/// Keys that say that a package is a folder on this machine, in any of the four formats.
const FOLDER_KEYS: [&str; 5] = [
    "source.editable",
    "source.virtual",
    "source.directory",
    "directory",
    "path",
];

pub fn is_lock_file(name: &str) -> bool {
    matches!(name, "uv.lock" | "poetry.lock" | "pdm.lock")
        || (name.starts_with("pylock.") && name.ends_with(".toml"))
}

pub fn read(path: &str, document: &Value, found: &mut Declarations) {
    let list = |role| List {
        name: path.to_owned(),
        role,
        owner: None,
    };

    // These lock files cover every platform and group, so they do not say what must be installed.
    let packages = items_at(document, "package");
    for package in packages {
        let Some(pin) = pin(package, found) else {
            continue;
        };

        // A marker may speak of extras, so it is only used to choose among several versions.
        let has_namesake = packages.iter().any(|other| {
            other.get("name") == package.get("name")
                && other.get("version") != package.get("version")
        });
        match marker(package) {
            Some(marker) if has_namesake => {
                found.add(&list(Role::Pin), &format!("{pin} ; {marker}"));
            }
            _ => found.add(&list(Role::Pin), &pin),
        }
    }

    // `pylock.toml` is a list of what to install, and may be all that a project has.
    for package in items_at(document, "packages") {
        let Some(pin) = pin(package, found) else {
            continue;
        };

        match text_at(package, "marker") {
            None => found.add(&list(Role::Optional), &pin),
            Some(marker) if marker.contains("extras") || marker.contains("dependency_groups") => {
                found.add(&list(Role::Pin), &pin);
            }
            Some(marker) => found.add(&list(Role::Optional), &format!("{pin} ; {marker}")),
        }
    }
}

/// `None` for one of the repository's own packages, which is noted as such.
fn pin(package: &Value, found: &mut Declarations) -> Option<String> {
    let name = text_at(package, "name")?;

    let is_folder = FOLDER_KEYS.iter().any(|key| at(package, key).is_some())
        || text_at(package, "source.type") == Some("directory");
    if is_folder {
        found.own_names.insert(normalize_name(name));
        return None;
    }

    match url(package) {
        Some(url) => Some(format!("{name} @ {url}")),
        None => Some(format!("{name}=={}", text_at(package, "version")?)),
    }
}

/// Where a package comes from, if not from an index.
fn url(package: &Value) -> Option<String> {
    if let Some(vcs) = at(package, "vcs") {
        let commit = text_at(vcs, "commit-id");
        return Some(git_url(text_at(vcs, "url")?, commit, vcs));
    }
    if let Some(url) = text_at(package, "git") {
        return Some(git_url(url, text_at(package, "revision"), package));
    }

    let Some(source) = at(package, "source") else {
        let url = text_at(package, "archive.url").or_else(|| text_at(package, "url"));
        return url.map(str::to_owned);
    };
    if let Some(address) = text_at(source, "git") {
        return Some(uv_git_url(address));
    }

    let url = text_at(source, "url")?;
    match text_at(source, "type") {
        Some("git") => Some(git_url(url, text_at(source, "resolved_reference"), source)),
        Some("url") | None => Some(url.to_owned()),
        Some(_) => None,
    }
}

/// uv writes `URL?branch=main&subdirectory=lib#COMMIT`.
fn uv_git_url(address: &str) -> String {
    let (address, commit) = address.split_once('#').unwrap_or((address, "HEAD"));
    let (url, query) = address.split_once('?').unwrap_or((address, ""));

    let mut text = format!("git+{url}@{commit}");
    for (key, folder) in url::form_urlencoded::parse(query.as_bytes()) {
        if key == "subdirectory" {
            text += &format!("#subdirectory={folder}");
        }
    }
    text
}

/// Says for which interpreters this version was chosen.
fn marker(package: &Value) -> Option<String> {
    let mut alternatives = texts(items_at(package, "resolution-markers"));
    alternatives.extend(text_at(package, "marker"));

    // Poetry writes one marker, or one for each group.
    if let Some(markers) = at(package, "markers") {
        alternatives.extend(markers.as_str());
        for (_group, marker) in entries(markers) {
            alternatives.extend(marker.as_str());
        }
    }

    if alternatives.is_empty() {
        return text_at(package, "python-versions").and_then(poetry::python_marker);
    }
    Some(format!("({})", alternatives.join(") or (")))
}
