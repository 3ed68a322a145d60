//! Throw-away folders and repositories, with an environment that holds nothing of the caller's.

pub mod hub;
pub mod library;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_preflight");

pub fn python() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-python/bin/python");
    let python = std::env::var_os("PREFLIGHT_TEST_PYTHON").map_or_else(default, PathBuf::from);
    assert!(
        python.exists(),
        "run the tests with ci/test, which sets up their Python"
    );
    python
}

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// As the content of a file, deletes it.
pub const GONE: &str = "<gone>";

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub env: BTreeMap<String, String>,
    sandbox: Arc<tempfile::TempDir>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl std::fmt::Debug for Ran {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "exit {}\n{}\n{}", self.code, self.out, self.err)
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "expected {words:?} in {self:?}"
        );
        self
    }

    /// Exit 2, with the cause and a next step.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        assert!(
            self.code == 2 && self.err.contains(cause) && self.err.contains("next: "),
            "expected {cause:?} and a next step in {self:?}"
        );
        self
    }

    #[track_caller]
    pub fn verdict(&self) -> String {
        self.json()["verdict"].as_str().unwrap().to_owned()
    }

    /// "CLASS ID CULPRIT+CULPRIT" for each failure.
    #[track_caller]
    pub fn failures(&self) -> Vec<String> {
        let line = |failure: &Value| {
            format!(
                "{} {} {}",
                failure["class"].as_str().unwrap(),
                failure["id"].as_str().unwrap(),
                strings(&failure["culprits"]).join("+")
            )
        };
        self.json()["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|failure| line(failure).trim_end().to_owned())
            .collect()
    }

    /// The given fields of each item of a list, joined by spaces.
    #[track_caller]
    pub fn rows(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let field = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        self.json()[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| {
                fields
                    .iter()
                    .map(|name| field(&item[name]))
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect()
    }
}

pub fn strings(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item.as_str().unwrap())
        .collect()
}

impl Folder {
    pub fn new() -> Self {
        let sandbox = Arc::new(tempfile::tempdir().unwrap());
        let top = sandbox.path().canonicalize().unwrap();
        let (home, venv) = (
            top.join("home"),
            python().parent().unwrap().parent().unwrap().to_owned(),
        );
        fs::create_dir(&home).unwrap();
        fs::write(home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n").unwrap();
        let env = [
            ("HOME", home.display().to_string()),
            (
                "PATH",
                format!("{}/bin:{}", venv.display(), std::env::var("PATH").unwrap()),
            ),
            ("VIRTUAL_ENV", venv.display().to_string()),
            (
                "PREFLIGHT_CACHE_DIR",
                top.join("the caché").display().to_string(),
            ),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("TZ", "UTC".into()),
            // Loading the plugins would double the time of most tests.
            ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1".into()),
        ];
        Self {
            path: top,
            env: env
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            sandbox,
        }
        .beside("my café")
    }

    /// A path in the sandbox, outside this folder.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.sandbox.path().canonicalize().unwrap().join(name)
    }

    pub fn beside(&self, name: &str) -> Self {
        self.at(self.outside(name))
    }

    pub fn at(&self, path: impl AsRef<Path>) -> Self {
        let path = self.path.join(path);
        fs::create_dir_all(&path).unwrap();
        Self {
            path,
            ..self.clone()
        }
    }

    pub fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut folder = self.clone();
        folder
            .env
            .insert(name.to_owned(), value.as_ref().to_str().unwrap().to_owned());
        folder
    }

    /// Puts a folder of programs in front of the others.
    pub fn with_on_path(&self, programs: &Path) -> Self {
        self.with(
            "PATH",
            format!("{}:{}", programs.display(), self.env["PATH"]),
        )
    }

    pub fn without(&self, name: &str) -> Self {
        let mut folder = self.clone();
        folder.env.remove(name);
        folder
    }

    pub fn name(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn write(&self, files: Files) -> &Self {
        for (name, content) in files {
            if *content == GONE {
                fs::remove_file(self.path.join(name)).unwrap()
            } else {
                self.write_bytes(name, content.as_bytes())
            }
        }
        self
    }

    pub fn write_bytes(&self, name: &str, bytes: &[u8]) {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) -> String {
        self.write(&[(name, &format!("#!/bin/sh\n{body}\n"))]);
        fs::set_permissions(self.path.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        self.path.join(name).display().to_string()
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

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

    pub fn feed(&self, program: impl AsRef<OsStr>, args: &[&str], input: &[u8]) -> Ran {
        let mut child = self
            .command(program, args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        let done = child.wait_with_output().unwrap();
        Ran {
            code: done.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&done.stdout).into(),
            err: String::from_utf8_lossy(&done.stderr).into(),
        }
    }

    pub fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Ran {
        self.feed(program, args, b"")
    }

    pub fn preflight(&self, args: &[&str]) -> Ran {
        self.run(BINARY, args)
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args).exits(0).out.trim().to_owned()
    }

    pub fn init(self) -> Self {
        self.git(&["init", "-q"]);
        self
    }

    pub fn commit(&self, files: Files) -> String {
        self.write(files).git(&["add", "-A"]);
        self.git(&[
            "commit",
            "-q",
            "--allow-empty",
            "-m",
            files.first().map_or("change", |(name, _)| name),
        ]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// A branch off main; the checkout goes back to main.
    pub fn branch(&self, name: &str, files: Files) -> String {
        self.git(&["checkout", "-q", "-b", name, "main"]);
        let head = self.commit(files);
        self.git(&["checkout", "-q", "main"]);
        head
    }

    /// Pushes main to a new bare repository, and gives its URL.
    pub fn add_origin(&self) -> String {
        let origin = self.outside("remotes").join(self.path.file_name().unwrap());
        let format = format!(
            "--object-format={}",
            self.git(&["rev-parse", "--show-object-format"])
        );
        self.git(&["init", "-q", "--bare", &format, origin.to_str().unwrap()]);
        let url = format!("file://{}", origin.display());
        self.git(&["remote", "add", "origin", &url]);
        self.git(&["push", "-q", "-u", "origin", "main"]);
        self.git(&["remote", "set-head", "origin", "main"]);
        url
    }

    /// Git's clock, set back.
    pub fn days_ago(&self, days: f64) -> Self {
        let date = format!(
            "{} +0000",
            (SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_secs_f64()
                - days * 86_400.0) as u64
        );
        self.with("GIT_AUTHOR_DATE", &date)
            .with("GIT_COMMITTER_DATE", &date)
    }

    /// Every file below, with its content; `.git` included.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = walkdir::WalkDir::new(&self.path)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap()))
            .collect()
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "waited in vain"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A zombie does not count.
pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|letter| *letter != b'Z')
}

/// The ways in which people's editors save the same text.
pub fn as_people_save(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{FEFF}{crlf}")
            .encode_utf16()
            .flat_map(unit)
            .collect()
    };
    let plain = [
        format!("\u{FEFF}{text}"),
        crlf.clone(),
        format!("\n{}\n", text.replace('\n', "  \n")),
        text.trim_end().to_owned(),
    ];
    plain
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .collect()
}
