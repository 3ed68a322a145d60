//! Makes a folder a git repository, and gives it commits, branches and a remote.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::folder::{Files, Folder};

const DAY: Duration = Duration::from_secs(86_400);

impl Folder {
    /// Runs a git command that must succeed, and gives what it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args).exits(0).out.trim().to_owned()
    }

    pub fn init(self) -> Self {
        self.git(&["init", "-q"]);
        self
    }

    /// Writes the files, commits everything, and gives the commit's id.
    pub fn commit(&self, files: Files) -> String {
        let subject = match files.first() {
            Some((name, _)) => name,
            None => "change",
        };

        self.write(files);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", subject]);

        self.git(&["rev-parse", "HEAD"])
    }

    /// Makes a branch of one commit on main, and gives that commit's id. The checkout goes back to main.
    pub fn branch(&self, name: &str, files: Files) -> String {
        self.git(&["checkout", "-q", "-b", name, "main"]);
        let head = self.commit(files);
        self.git(&["checkout", "-q", "main"]);

        head
    }

    /// Adds a worktree beside this one, on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> Self {
        let folder = self.beside(name);
        self.git(&["worktree", "add", "-q", "-b", name, folder.name()]);

        folder
    }

    /// Where `add_origin` puts the bare repository.
    pub fn origin_path(&self) -> PathBuf {
        self.outside("remotes").join(self.path.file_name().unwrap())
    }

    /// Pushes main to a new bare repository, and gives its URL.
    pub fn add_origin(&self) -> String {
        let origin = self.origin_path().display().to_string();
        let format = self.git(&["rev-parse", "--show-object-format"]);
        self.git(&["init", "-q", "--bare", "--object-format", &format, &origin]);

        let url = format!("file://{origin}");
        self.git(&["remote", "add", "origin", &url]);
        self.git(&["push", "-q", "-u", "origin", "main"]);
        self.git(&["remote", "set-head", "origin", "main"]);

        url
    }

    /// The same folder, with git's clock set back.
    pub fn days_ago(&self, days: f64) -> Self {
        let then = SystemTime::now() - DAY.mul_f64(days);
        let seconds = then.duration_since(UNIX_EPOCH).unwrap().as_secs();
        let date = format!("{seconds} +0000");

        self.with("GIT_AUTHOR_DATE", &date)
            .with("GIT_COMMITTER_DATE", &date)
    }
}
