//! What a path's name says about its part in a Python project.

use std::collections::BTreeSet;

pub use super::settings::pytest_settings_differ;

/// Files that make a folder a place to run pytest from.
pub const PROJECT_MARKERS: [&str; 8] = [
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "manage.py",
];

const DEPENDENCY_FILES: [&str; 14] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "environment.yml",
    "environment.yaml",
    ".python-version",
    "uv.toml",
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "Cargo.toml",
    "meson.build",
    "CMakeLists.txt",
];
const NATIVE_ENDINGS: [&str; 12] = [
    "c", "h", "cc", "cpp", "cxx", "hpp", "pyx", "pxd", "pxi", "rs", "f90", "cu",
];

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn ending(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or("", |(_, ending)| ending)
}

pub fn is_dependency_file(path: &str) -> bool {
    let name = file_name(path);
    let is_list = matches!(ending(path), "txt" | "in")
        && (path.contains("requirements") || name.contains("constraints"));
    DEPENDENCY_FILES.contains(&name)
        || is_list
        || ending(path) == "lock"
        || name.starts_with("pylock.")
}

pub fn is_native_source(path: &str) -> bool {
    NATIVE_ENDINGS.contains(&ending(path))
}

/// What an installer makes from dependency files and native sources alone.
pub fn is_install_product(path: &str) -> bool {
    let is_its_folder = |folder: &str| {
        matches!(folder, "node_modules" | ".eggs")
            || folder.ends_with(".egg-info")
            || folder.ends_with(".dist-info")
    };
    path.split('/').any(is_its_folder)
        || ["build/lib", "build/temp", "build/bdist", "target/"]
            .iter()
            .any(|start| path.starts_with(start) || path.contains(&format!("/{start}")))
        || matches!(ending(path), "so" | "dylib" | "o")
        || matches!(
            file_name(path),
            "_version.py" | "version.py" | "__version__.py"
        )
        || is_dependency_file(path)
        || is_native_source(path)
}

pub fn is_test_module(path: &str) -> bool {
    let name = file_name(path);
    ending(path) == "py"
        && (name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py")
}

/// A test module, a conftest, or code in a folder of tests, in any language.
pub fn is_test_code(path: &str) -> bool {
    let name = file_name(path);
    let in_tests = path
        .split('/')
        .rev()
        .skip(1)
        .any(|folder| matches!(folder, "test" | "tests" | "testing" | "__tests__" | "spec"));
    is_test_module(path)
        || name == "conftest.py"
        || in_tests
        || [".test.", ".spec.", "_test."]
            .iter()
            .any(|mark| name.contains(mark))
}

/// Whether `built`, a carried file, is probably made from `source`.
pub fn is_built_from(built: &str, source: &str) -> bool {
    let stem = |path| file_name(path).split('.').next().unwrap_or_default();
    match ending(built) {
        "so" | "dylib" => is_native_source(source),
        "mo" => ending(source) == "po",
        _ => {
            built != source
                && !stem(source).is_empty()
                && ending(source) != "py"
                && [stem(source).to_owned(), format!("{}_pb2", stem(source))]
                    .contains(&stem(built).to_owned())
        }
    }
}

/// The lines of a configuration file that pytest reads.
pub fn pytest_settings(text: &str) -> Vec<&str> {
    let mut in_section = false;
    let is_setting = |line: &&str| {
        if line.starts_with('[') {
            in_section = line.contains("pytest");
        }
        (in_section && !line.trim().is_empty()) || line.starts_with("pytest.")
    };
    text.lines().filter(is_setting).collect()
}

/// The outermost project folders, if every test module is in one of them.
pub fn projects_holding_all_tests(paths: &[String]) -> Vec<&str> {
    let marked: BTreeSet<&str> = paths
        .iter()
        .filter(|path| PROJECT_MARKERS.contains(&file_name(path)))
        .filter_map(|path| Some(path.rsplit_once('/')?.0))
        .collect();
    let project_of = |test: &String| {
        marked.iter().copied().find(|folder| {
            test.strip_prefix(folder)
                .is_some_and(|rest| rest.starts_with('/'))
        })
    };
    let projects: Option<BTreeSet<&str>> = paths
        .iter()
        .filter(|path| is_test_module(path))
        .map(project_of)
        .collect();
    projects.unwrap_or_default().into_iter().collect()
}
