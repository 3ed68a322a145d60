//! What a path's name says about its part in a Python project.

/// The top of the repository, as a folder.
pub const TOP: &str = "";

/// Files that make a folder a place to run pytest from.
pub const PROJECT_MARKERS: [&str; 9] = [
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "manage.py",
];

/// Files that say what to install. Lists of requirements and lock files have no fixed names.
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

const NATIVE_EXTENSIONS: [&str; 12] = [
    "c", "h", "cc", "cpp", "cxx", "hpp", "pyx", "pxd", "pxi", "rs", "f90", "cu",
];

/// Files that say how an extension is compiled, and with which libraries.
const NATIVE_BUILD_FILES: [&str; 3] = ["Cargo.lock", "CMakeLists.txt", "meson.build"];

/// How the folders start in which setuptools and Cargo build.
const BUILD_FOLDERS: [&str; 4] = ["build/lib", "build/temp", "build/bdist", "target/"];

/// Modules into which a build writes the version.
const VERSION_MODULES: [&str; 3] = ["_version.py", "version.py", "__version__.py"];

const TEST_FOLDERS: [&str; 5] = ["test", "tests", "testing", "__tests__", "spec"];

/// What other languages put into the name of a test file.
const TEST_NAME_PARTS: [&str; 3] = [".test.", ".spec.", "_test."];

pub fn file_name(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((_, name)) => name,
        None => path,
    }
}

/// The file's name after its last dot.
fn extension(path: &str) -> &str {
    match file_name(path).rsplit_once('.') {
        Some((_, extension)) => extension,
        None => "",
    }
}

/// The file's name before its first dot: `fast` for `fast.cpython-312-darwin.so`.
fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub fn is_dependency_file(path: &str) -> bool {
    let name = file_name(path);
    let is_requirements_list = matches!(extension(path), "txt" | "in")
        && (path.contains("requirements") || name.contains("constraints"));
    let is_lock_file = extension(path) == "lock" || name.starts_with("pylock.");

    DEPENDENCY_FILES.contains(&name) || is_requirements_list || is_lock_file
}

/// Whether the file says what to install in a form that only `setup` can follow.
pub fn is_foreign_dependency_file(path: &str) -> bool {
    matches!(
        file_name(path),
        "Pipfile"
            | "Pipfile.lock"
            | "environment.yml"
            | "environment.yaml"
            | "pixi.lock"
            | ".python-version"
    )
}

/// Whether this is the source of a compiled extension.
pub fn is_native_source(path: &str) -> bool {
    NATIVE_EXTENSIONS.contains(&extension(path))
}

/// Whether an installer makes this file from dependency files and native sources alone.
pub fn is_install_product(path: &str) -> bool {
    let is_installed = path.split('/').any(is_install_folder);
    let is_in_build_folder = BUILD_FOLDERS
        .iter()
        .any(|folder| path.starts_with(folder) || path.contains(&format!("/{folder}")));
    let is_compiled = matches!(extension(path), "so" | "dylib" | "o");

    is_installed
        || is_in_build_folder
        || is_compiled
        || VERSION_MODULES.contains(&file_name(path))
        || is_dependency_file(path)
        || is_native_source(path)
}

/// Whether the name alone shows that a build made this file.
pub fn is_build_product(path: &str) -> bool {
    let name = file_name(path);

    matches!(extension(path), "so" | "dylib" | "mo")
        || VERSION_MODULES.contains(&name)
        || stem(path).ends_with("_pb2")
        || stem(path).ends_with("_pb2_grpc")
        || path.split('/').any(is_install_folder)
}

fn is_install_folder(name: &str) -> bool {
    matches!(name, "node_modules" | ".eggs")
        || name.ends_with(".egg-info")
        || name.ends_with(".dist-info")
}

/// Whether pytest or Django would look for tests in this file by default.
pub fn is_test_module(path: &str) -> bool {
    let name = file_name(path);
    extension(path) == "py"
        && (name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py")
}

/// Whether pytest may find something to run among these files.
pub fn has_python_tests(paths: &[String]) -> bool {
    // A project's settings can make a test of any Python file.
    let has_settings = paths
        .iter()
        .any(|path| PROJECT_MARKERS.contains(&path.as_str()));

    paths.iter().any(|path| {
        let is_python = extension(path) == "py";
        is_test_module(path) || file_name(path) == "conftest.py" || (is_python && has_settings)
    })
}

/// The language of a repository that has no Python tests, if it is one that `init` knows.
pub fn other_language(paths: &[String]) -> Option<&'static str> {
    let has_at_top = |name: &str| paths.iter().any(|path| path == name);
    if has_python_tests(paths) {
        return None;
    }

    let manifests = [
        ("package.json", "Node"),
        ("go.mod", "Go"),
        ("Cargo.toml", "Rust"),
    ];
    let (_, language) = manifests.into_iter().find(|(name, _)| has_at_top(name))?;
    Some(language)
}

/// Whether this is a test module, a conftest, or a file in a folder of tests, in any language.
pub fn is_test_code(path: &str) -> bool {
    let name = file_name(path);
    if is_test_module(path) || name == "conftest.py" {
        return true;
    }
    if TEST_NAME_PARTS.iter().any(|part| name.contains(part)) {
        return true;
    }

    let Some((folders, _)) = path.rsplit_once('/') else {
        return false;
    };
    folders
        .split('/')
        .any(|folder| TEST_FOLDERS.contains(&folder))
}

/// Whether this folder has one of the usual names for a folder of benchmarks.
pub fn is_benchmark_folder(folder: &str) -> bool {
    matches!(
        file_name(folder),
        "bench" | "benches" | "benchmark" | "benchmarks" | "perf"
    )
}

/// Whether `built`, a carried file, is probably made from `source`.
pub fn is_built_from(built: &str, source: &str) -> bool {
    match extension(built) {
        "so" | "dylib" => {
            is_native_source(source) || NATIVE_BUILD_FILES.contains(&file_name(source))
        }
        "mo" => extension(source) == "po",
        _ => is_named_after(built, source),
    }
}

/// A generator names its output after its input, as in `form.py` from `form.ui`, or `api_pb2.py`
/// from `api.proto`.
fn is_named_after(built: &str, source: &str) -> bool {
    let source_stem = stem(source);
    if built == source || source_stem.is_empty() || extension(source) == "py" {
        return false;
    }

    stem(built) == source_stem || stem(built) == format!("{source_stem}_pb2")
}

/// Turns `./api/` into `api`, and `.` into the top.
pub fn normalize(folder: &str) -> String {
    let parts: Vec<&str> = folder
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    parts.join("/")
}

/// How messages name a folder.
pub fn describe_folder(folder: &str) -> String {
    if folder == TOP {
        return "the top of the repository".to_owned();
    }
    format!("`{folder}`")
}

pub fn join(folder: &str, path: &str) -> String {
    if folder == TOP {
        return path.to_owned();
    }
    format!("{folder}/{path}")
}

/// The path from the top of the repository for one that starts at `folder`, and may hold `..`.
pub fn resolve(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(TOP, |(folder, _)| folder)
}

/// The folders that hold `path`, innermost first and without the top.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(slash, _)| &path[..slash])
}

/// `path` as seen from a folder that holds it.
pub fn relative_to<'a>(path: &'a str, folder: &str) -> &'a str {
    path.strip_prefix(folder)
        .map_or(path, |rest| rest.trim_start_matches('/'))
}

/// A folder is not below itself.
pub fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/') || (folder == TOP && !rest.is_empty()))
}

/// The innermost of the folders that is `path` or holds it.
pub fn innermost<'a>(folders: &[&'a str], path: &str) -> Option<&'a str> {
    folders
        .iter()
        .copied()
        .filter(|folder| path == *folder || is_below(path, folder))
        .max_by_key(|folder| folder.len())
}
