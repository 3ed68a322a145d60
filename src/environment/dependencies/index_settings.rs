//! Hands pip's index settings to uv, which does not read them. Otherwise a user who has only set up
//! pip would get packages from the public index in place of their own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::python::settings;
use crate::sys::process::Process;
use crate::sys::{self, env};

/// If one of these is set, the user has chosen uv's index.
const UV_INDEX_VARIABLES: [&str; 4] = [
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
];

/// The settings of pip that uv has too, as its files spell them.
const SHARED_SETTINGS: [&str; 5] = [
    "index-url",
    "extra-index-url",
    "no-index",
    "find-links",
    "cert",
];

/// `prefix` is the user's environment, and `folder` the one that uv starts in. URLs are passed in
/// variables, since they may hold a password and arguments are logged.
pub fn pass_to_uv(mut uv: Process, prefix: &Path, folder: &Path) -> Process {
    let pip = pip_settings(prefix);

    for (setting, variable, separator) in [
        ("find-links", "UV_FIND_LINKS", ","),
        ("cert", "SSL_CERT_FILE", " "),
    ] {
        if let Some(value) = pip.get(setting)
            && env::variable(variable).is_none()
        {
            uv = uv.env(
                variable,
                value.split_whitespace().collect::<Vec<_>>().join(separator),
            );
        }
    }
    if has_uv_index(folder) {
        return uv;
    }

    for (setting, variable) in [
        ("index-url", "UV_INDEX_URL"),
        ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ] {
        if let Some(value) = pip.get(setting) {
            uv = uv.env(
                variable,
                value.split_whitespace().collect::<Vec<_>>().join(" "),
            );
        }
    }

    let is_on =
        |value: &String| matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on");
    if pip.get("no-index").is_some_and(is_on) {
        uv = uv.arg("--no-index");
    }
    uv
}

/// Later files win over earlier ones, and variables over files.
fn pip_settings(prefix: &Path) -> BTreeMap<&'static str, String> {
    let mut files = vec![
        PathBuf::from("/etc/xdg/pip/pip.conf"),
        PathBuf::from("/etc/pip.conf"),
        sys::expand_home(Path::new("~/.pip/pip.conf")),
        sys::expand_home(Path::new("~/Library/Application Support/pip/pip.conf")),
        user_settings_folder().join("pip/pip.conf"),
        prefix.join("pip.conf"),
    ];
    match env::variable("PIP_CONFIG_FILE") {
        Some(file) if file == sys::unix::NOWHERE => files.clear(),
        file => files.extend(file.map(PathBuf::from)),
    }

    let documents: Vec<_> = files
        .iter()
        .filter_map(|file| settings::parse_ini("pip.conf", &read(file)))
        .collect();

    let mut found = BTreeMap::new();
    for name in SHARED_SETTINGS {
        let with_underscores = name.replace('-', "_");
        for section in ["global", "install"] {
            for options in documents
                .iter()
                .filter_map(|document| document.section(Some(section)))
            {
                if let Some(value) = options.get(name).or(options.get(&with_underscores)) {
                    found.insert(name, value.to_owned());
                }
            }
        }
        if let Some(value) = env::variable(&format!("PIP_{}", with_underscores.to_uppercase())) {
            found.insert(name, value);
        }
    }
    found
}

fn has_uv_index(folder: &Path) -> bool {
    if UV_INDEX_VARIABLES
        .iter()
        .any(|name| env::variable(name).is_some())
    {
        return true;
    }

    let mut files = vec![
        PathBuf::from("/etc/uv/uv.toml"),
        user_settings_folder().join("uv/uv.toml"),
    ];
    files.extend(env::variable("UV_CONFIG_FILE").map(PathBuf::from));
    for above in folder.ancestors() {
        files.extend([above.join("uv.toml"), above.join("pyproject.toml")]);
    }

    files.iter().any(|file| {
        let document = toml::Value::Table(read(file).parse().unwrap_or_default());
        let uv = document
            .get("tool")
            .and_then(|tool| tool.get("uv"))
            .unwrap_or(&document);
        let names_index = |table: &toml::Value| {
            ["index", "index-url", "no-index"]
                .iter()
                .any(|key| table.get(key).is_some())
        };
        names_index(uv) || uv.get("pip").is_some_and(names_index)
    })
}

fn user_settings_folder() -> PathBuf {
    match env::variable("XDG_CONFIG_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => sys::expand_home(Path::new("~/.config")),
    }
}

/// Most of these files do not exist, and the installers pass over them too.
fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap_or_default()
}
