//! `preflight status --watch`.

use std::fs::File;
use std::process::Child;

use serde_json::{Deserializer, Value};

use crate::support::library::*;
use crate::support::{BINARY, Folder, is_alive, wait_until};

/// A running `status --watch --json`. Dropping it sends SIGKILL.
struct Watch {
    child: Child,
    repo: Folder,
}

impl Watch {
    fn start(repo: &Folder) -> Self {
        let printed = File::create(repo.outside("printed")).unwrap();
        let mut command = repo.command(BINARY, &["status", "--watch", "--json"]);

        Self {
            child: command.stdout(printed).spawn().unwrap(),
            repo: repo.clone(),
        }
    }

    /// The newest document that is complete.
    fn latest(&self) -> Value {
        let printed = self.repo.read("../printed");
        let documents = Deserializer::from_str(&printed).into_iter::<Value>();

        documents.map_while(Result::ok).last().unwrap_or_default()
    }

    #[track_caller]
    fn wait_for(&self, name: &str, field: &str, value: impl Into<Value>) {
        let value = value.into();

        wait_until(|| {
            let latest = self.latest();
            let mut rows = latest["worktrees"].as_array().into_iter().flatten();
            rows.any(|row| row["name"] == name && row[field] == value)
        });
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn it_follows_new_worktrees_folders_and_commits_and_judges_the_work() {
    let repo = library(&[]);
    let watch = Watch::start(&repo);
    watch.wait_for("main", "dirty", 0);

    let mine = repo.worktree("mine");
    mine.at("new/folder");
    watch.wait_for("mine", "dirty", 0);

    mine.write(&[("new/folder/file", "")]);
    watch.wait_for("mine", "verdict", "green");

    mine.commit(&[BREAK_FINE]);
    watch.wait_for("mine", "ahead", 1);
    watch.wait_for("mine", "verdict", "pure_warrior_bug");
}

#[test]
fn it_says_why_there_is_no_verdict() {
    let repo = library(&[]);
    repo.worktree("mine")
        .write(&[(".preflight.yml", "oops: 1\n")]);

    let watch = Watch::start(&repo);

    wait_until(|| watch.latest()["notes"].to_string().contains("oops"));
}

#[test]
fn a_run_has_low_priority_and_ends_with_an_edit_or_with_the_watch() {
    let repo = library(&[]);
    let meeting = repo.beside("meeting");
    let mine = repo.worktree("mine");

    let start_run = |name: &str| {
        let test = format!(
            "\
import os, time


def test_wait():
    os.chdir({:?})
    with open('part', 'w') as file:
        print(os.getpid(), os.nice(0), file=file)
    os.rename('part', {name:?})
    time.sleep(120)
",
            meeting.name()
        );
        mine.write(&[("tests/test_wait.py", &test)]);
        wait_until(|| meeting.has(name));

        let record = meeting.read(name);
        let (pid, niceness) = record.trim().split_once(' ').unwrap();
        assert!(niceness.parse::<i32>().unwrap() > 0);
        pid.to_owned()
    };

    let watch = Watch::start(&repo);
    let first = start_run("first");
    let second = start_run("second");
    assert!(!is_alive(&first) && is_alive(&second));

    drop(watch);
    wait_until(|| !is_alive(&second));
}
