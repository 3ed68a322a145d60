//! A folder in a throw-away sandbox. Programs run in it with none of the caller's settings.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use tempfile::TempDir;
use walkdir::WalkDir;

use super::ran::Ran;

pub const BINARY: &str = env!("CARGO_BIN_EXE_preflight");

/// The path and the content of each file.
pub type Files<'a> = &'a [(&'a str, &'a str)];

/// As the content of a file, deletes it.
pub const GONE: &str = "<gone>";

const GIT_CONFIG: &str = r#"[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
"#;

/// The Python that has pytest and its plugins.
pub fn python() -> PathBuf {
    let python = match std::env::var_os("PREFLIGHT_TEST_PYTHON") {
        Some(path) => PathBuf::from(path),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-python/bin/python"),
    };

    assert!(
        python.exists(),
        "run the tests with ci/test, which sets up their Python"
    );
    python
}

/// The sandbox is deleted when the last folder in it is dropped.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub env: BTreeMap<String, String>,
    sandbox: Arc<TempDir>,
}

impl Folder {
    /// A new sandbox. The names of the folder and the cache have a space and an accent, to catch bad quoting.
    pub fn new() -> Self {
        let sandbox = Arc::new(tempfile::tempdir().unwrap());
        let top = Self {
            path: sandbox.path().canonicalize().unwrap(),
            env: BTreeMap::new(),
            sandbox,
        };

        let home = top.at("home");
        home.write(&[(".gitconfig", GIT_CONFIG)]);

        let python = python();
        let programs = python.parent().unwrap();
        let venv = programs.parent().unwrap();

        top.at("my café")
            .with("HOME", &home.path)
            .with("PATH", std::env::var("PATH").unwrap())
            .with_on_path(programs)
            .with("VIRTUAL_ENV", venv)
            .with("PREFLIGHT_CACHE_DIR", top.outside("the caché"))
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("TZ", "UTC")
            // The requirements in tests are made up, and must not be looked for in an index.
            .with("PIP_NO_INDEX", "1")
            // Loading the plugins would double the time of most tests.
            .with("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    }

    /// The folder's path as text.
    pub fn name(&self) -> &str {
        self.path.to_str().unwrap()
    }

    /// A path in the sandbox, outside this folder.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.sandbox.path().canonicalize().unwrap().join(name)
    }

    /// Another folder at the top of the sandbox, with the same variables.
    pub fn beside(&self, name: &str) -> Self {
        self.at(self.outside(name))
    }

    /// The folder at this path from here, with the same variables. It is created if it is missing.
    pub fn at(&self, path: impl AsRef<Path>) -> Self {
        let path = self.path.join(path);
        fs::create_dir_all(&path).unwrap();

        Self {
            path,
            ..self.clone()
        }
    }

    /// The same folder, with a variable set.
    pub fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let value = value.as_ref().to_str().unwrap();

        let mut folder = self.clone();
        folder.env.insert(name.to_owned(), value.to_owned());
        folder
    }

    /// The same folder, with a variable unset.
    pub fn without(&self, name: &str) -> Self {
        let mut folder = self.clone();
        folder.env.remove(name);
        folder
    }

    /// The same folder, with these programs first on `PATH`.
    pub fn with_on_path(&self, programs: &Path) -> Self {
        let path = format!("{}:{}", programs.display(), self.env["PATH"]);

        self.with("PATH", path)
    }

    pub fn write(&self, files: Files) -> &Self {
        for (name, content) in files {
            if *content == GONE {
                fs::remove_file(self.path.join(name)).unwrap();
            } else {
                self.write_bytes(name, content.as_bytes());
            }
        }
        self
    }

    pub fn write_bytes(&self, name: &str, bytes: &[u8]) {
        let path = self.path.join(name);

        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Writes an executable shell script, and gives its path.
    pub fn script(&self, name: &str, body: &str) -> String {
        self.write(&[(name, &format!("#!/bin/sh\n{body}\n"))]);

        let path = self.path.join(name);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path.display().to_string()
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    /// Every file below, with its content. That includes `.git`.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();

        for entry in WalkDir::new(&self.path).into_iter().flatten() {
            if entry.file_type().is_file() {
                let content = fs::read(entry.path()).unwrap();
                files.insert(entry.into_path(), content);
            }
        }
        files
    }

    /// A command for a test to start by itself. It has no input, and its output is discarded.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.path)
            .env_clear()
            .envs(&self.env)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    /// Runs a program to its end, with this on stdin.
    pub fn feed(&self, program: impl AsRef<OsStr>, args: &[&str], input: &[u8]) -> Ran {
        let mut child = self
            .command(program, args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();

        // A program is free to end without reading its input.
        let written = child.stdin.take().unwrap().write_all(input);
        if let Err(error) = written {
            assert_eq!(error.kind(), ErrorKind::BrokenPipe);
        }

        Ran::from(child.wait_with_output().unwrap())
    }

    pub fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Ran {
        self.feed(program, args, b"")
    }

    pub fn preflight(&self, args: &[&str]) -> Ran {
        self.run(BINARY, args)
    }
}
