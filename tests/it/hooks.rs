//! The hooks, driven by real `git push` and `git commit`.

use crate::support::hub::{Fault, Hub};
use crate::support::library::*;
use crate::support::{BINARY, Files, Folder, Ran, is_alive, wait_until};

pub fn hooked(base: Files) -> Folder {
    let repo = library(base);
    repo.add_origin();
    repo.preflight(&["hooks", "install"]).exits(0);
    repo
}

/// A checkout of the new branch `work`: the main worktree of one repository, and a linked one of another.
fn both_worktrees(base: Files) -> [Folder; 2] {
    let (main, other) = (hooked(base), hooked(base));
    main.git(&["checkout", "-q", "-b", "work"]);
    let linked = other.beside("linked");
    other.git(&["worktree", "add", "-q", "-b", "work", linked.name()]);
    [main, linked]
}

pub fn push(repo: &Folder, args: &[&str]) -> Ran {
    repo.run(
        "git",
        &[&["-c", "color.ui=false", "push", "origin"], args].concat(),
    )
}

#[test]
fn every_way_to_push_a_commit_is_judged() {
    for repo in both_worktrees(&[]) {
        repo.commit(&[HARMLESS]);
        push(&repo, &["work"]).exits(0).says("Passed");
        let bad = repo.commit(&[BREAK_FINE]);
        repo.commit(&[("lending/fines.py", "PER_DAY = 2\n")]);
        let state = || ["status", "ls-files", "branch"].map(|view| repo.git(&[view]));
        let before = state();
        let url = repo.git(&["remote", "get-url", "origin"]);
        for source in ["HEAD~1", &bad, "work@{1}"] {
            push(&repo, &[&format!("{source}:refs/heads/x")])
                .exits(1)
                .says(FINE)
                .says("--no-verify");
        }
        push(&repo, &["HEAD:refs/heads/good", "HEAD~1:refs/heads/bad"])
            .exits(1)
            .says(FINE);
        push(&repo, &["--dry-run", "HEAD~1:work"])
            .exits(1)
            .says(FINE);
        repo.run("git", &["push", &url, "HEAD~1:work"])
            .exits(1)
            .says(FINE);
        assert_eq!(state(), before);
        push(&repo, &["HEAD"]).exits(0);
        repo.git(&["reset", "-q", "--hard", &bad]);
        push(&repo, &["-f", "work"]).exits(1).says(FINE);
        push(&repo, &["-f", "work@{0 seconds ago}:work"])
            .exits(1)
            .says(FINE);
        push(&repo, &["-f", "--no-verify", "work"]).exits(0);
    }
}

#[test]
fn what_brings_no_new_commit_to_the_base_runs_nothing() {
    for repo in both_worktrees(&[(".preflight.yml", "hooks: {ignore: ['wip/*']}\n")]) {
        repo.commit(&[BREAK_FINE]);
        repo.git(&["tag", "-a", "v1", "-m", "v1"]);
        push(&repo, &["--no-verify", "work"]).exits(0);
        for refspec in ["work", "v1", "work:wip/a/b", ":wip/a/b"] {
            push(&repo, &[refspec]).exits(0);
        }
        push(&repo, &["work~1:work"])
            .exits(1)
            .says("non-fast-forward");
        repo.git(&["checkout", "-q", "--orphan", "gh-pages"]);
        repo.commit(&[("index.html", "")]);
        push(&repo, &["gh-pages"]).exits(0);
        assert_eq!(repo.starts(), 0);
    }
}

#[test]
fn a_push_to_the_base_is_judged_as_pushed_even_if_the_remote_moved() {
    for repo in both_worktrees(&[BREAK_DUE]) {
        let other = repo.beside("other");
        other.git(&[
            "clone",
            "-q",
            &repo.git(&["remote", "get-url", "origin"]),
            ".",
        ]);
        other.commit(&[("lending/extra.py", "")]);
        other.git(&["push", "-q"]);
        repo.commit(&[(
            "tests/test_extra.py",
            "def test_extra():\n    import lending.extra\n",
        )]);
        push(&repo, &["-f", "HEAD:main"])
            .exits(1)
            .says("pure_warrior_bug")
            .says("pre_existing_debt");
    }
}

#[test]
fn a_first_push_is_judged_alone_and_has_no_debt() {
    let repo = fill(Folder::new().init(), &[BREAK_FINE]);
    repo.git(&["init", "-q", "--bare", "../empty.git"]);
    repo.git(&["remote", "add", "origin", "../empty.git"]);
    repo.preflight(&["hooks", "install"]).exits(0);
    push(&repo, &["main"]).exits(1).says(FINE);
    push(&repo, &["main:refs/heads/topic"]).exits(1).says(FINE);
}

#[test]
fn a_pull_requests_base_is_used_and_losing_github_is_a_warning() {
    let hub = Hub::new(library(&[]));
    hub.repo.branch("release", &[ADD_NOTICE]);
    hub.repo.git(&["push", "-q", "origin", "release"]);
    hub.edit(hub.open(&[LONGER_LOANS]), |pull| {
        pull["base"]["ref"] = "release".into()
    });
    hub.open(&[HARMLESS]);
    hub.repo.preflight(&["hooks", "install"]).exits(0);
    push(&hub.repo, &["topic-1"]).exits(1).says(NOTICE);
    hub.fail("GET", Fault::Status(503, vec![]), 99);
    push(&hub.repo, &["topic-1"]).exits(1).says(NOTICE);
    push(&hub.repo, &["topic-2"])
        .exits(0)
        .says("warning")
        .says("last seen");
    hub.repo.git(&["checkout", "-q", "-b", "local"]);
    hub.state().calls.clear();
    hub.repo
        .write(&[("docs.txt", "Other words.\n")])
        .git(&["add", "-A"]);
    hub.repo
        .run("git", &["commit", "-qm", "x"])
        .says("conflicts with #2 in docs.txt");
    assert_eq!(hub.state().calls, [""; 0]);
}

#[test]
fn post_commit_speaks_of_new_conflicts_and_never_during_a_replay() {
    for repo in both_worktrees(&[]) {
        let rival = repo.beside("rival");
        repo.git(&["worktree", "add", "-q", "-b", "rival", rival.name(), "main"]);
        rival.commit(&[("CHANGES", "theirs\n")]);
        let warns = |args: &[&str]| {
            repo.with("GIT_EDITOR", ":")
                .run("git", args)
                .exits(0)
                .err
                .contains("conflicts with rival in CHANGES")
        };
        let start_again = || {
            repo.git(&["reset", "-q", "--hard", "main"]);
            repo.commit(&[HARMLESS]);
            repo.write(&[("CHANGES", "mine\n")]);
        };
        for args in [
            &["commit", "-am", "x"][..],
            &["commit", "--amend", "-a"],
            &["commit", "--no-verify", "-am", "x"],
        ] {
            start_again();
            assert!(warns(args), "{args:?}");
        }
        let clash = repo.git(&["rev-parse", "HEAD"]);
        assert!(!warns(&["commit", "--allow-empty", "-m", "known already"]));
        assert!(!warns(&["revert", &clash]) && warns(&["revert", "HEAD"]));
        repo.git(&[
            "format-patch",
            "-q",
            "-1",
            &clash,
            "--output=../clash.patch",
        ]);
        for args in [
            &["cherry-pick", &clash][..],
            &["merge", "--no-ff", &clash],
            &["am", "../clash.patch"],
            &["rebase", "-f", "main", &clash],
        ] {
            start_again();
            repo.git(&["checkout", "-q", "CHANGES"]);
            assert!(!warns(args), "{args:?}");
        }
        assert_eq!(repo.starts(), 0);
    }
}

#[test]
fn a_push_after_a_warmed_commit_starts_no_pytest() {
    let repo = hooked(&[(".preflight.yml", "hooks: {warm: true}\n")]);
    repo.git(&["checkout", "-q", "-b", "work"]);
    repo.commit(&[(
        "tests/test_slow.py",
        "import os, time\n\n\ndef test_slow():\n    time.sleep(1)\n    assert os.nice(0) > 0\n",
    )]);
    wait_until(|| repo.starts() == 1);
    push(&repo, &["work"]).exits(0);
    assert_eq!(repo.starts(), 0);
}

#[test]
fn ten_quick_commits_leave_one_run_and_then_none() {
    let repo = hooked(&[(".preflight.yml", "hooks: {warm: true}\n")]);
    let meeting = repo.beside("meeting");
    let test = format!(
        "import os, time\n\n\ndef test_wait():\n    last = os.path.exists('9')\n    os.chdir({:?})\n    with open('pids', 'a') as file:\n        print(os.getpid(), os.getppid(), 'last' * last, file=file)\n    while not os.path.exists('go'):\n        time.sleep(0.02)\n",
        meeting.name()
    );
    repo.git(&["checkout", "-q", "-b", "work"]);
    repo.commit(&[("tests/test_wait.py", &test)]);
    wait_until(|| meeting.has("pids"));
    let alive = || {
        meeting
            .read("pids")
            .split_whitespace()
            .filter(|pid| *pid != "last" && is_alive(pid))
            .count()
    };

    // A run is one pytest and the preflight above it. The first must be running when it is replaced.
    wait_until(|| alive() == 2);
    for number in 0..10 {
        repo.commit(&[(&number.to_string(), "")]);
    }
    wait_until(|| meeting.read("pids").contains("last"));
    wait_until(|| alive() == 2);

    meeting.write(&[("go", "")]);
    wait_until(|| alive() == 0);
}

#[test]
fn a_commit_or_push_in_one_worktree_does_not_cancel_the_run_of_another() {
    let repo = hooked(&[(
        ".preflight.yml",
        "hooks: {warm: true}\nsiblings: {source: none}\n",
    )]);
    let meeting = repo.beside("meeting");
    let waits = format!(
        "import os, time\n\n\ndef test_wait():\n    os.chdir({:?})\n    open('started', 'w').close()\n    while not os.path.exists('go'):\n        time.sleep(0.02)\n",
        meeting.name()
    );
    let [slow, quick] = ["slow", "quick"].map(|name| repo.worktree(name));
    let verdicts = || {
        repo.preflight(&["status", "--json"])
            .rows("worktrees", &["name", "verdict"])
    };

    slow.commit(&[("tests/test_wait.py", &waits)]);
    wait_until(|| meeting.has("started"));
    quick.commit(&[HARMLESS]);
    push(&quick, &["quick"]).exits(0);

    meeting.write(&[("go", "")]);
    wait_until(|| verdicts() == ["main null", "quick green", "slow green"]);
}

#[test]
fn a_hook_managers_variables_stand_in_for_stdin() {
    let repo = with_change(&[], &[BREAK_FINE]);
    repo.add_origin();
    let managed = repo
        .with("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/mine")
        .with("PRE_COMMIT_REMOTE_NAME", "origin");
    managed
        .with("PRE_COMMIT_REMOTE_BRANCH", "refs/heads/mine")
        .preflight(&["hook", "pre-push"])
        .exits(1)
        .says(FINE);
    managed
        .with("PRE_COMMIT_REMOTE_BRANCH", "refs/tags/v1")
        .preflight(&["hook", "pre-push"])
        .exits(0);
}

#[test]
fn trouble_gets_a_clear_message() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.add_origin();
    for input in [&b"one two\n"[..], b"\xff\xfe\0", b"a b c d\n"] {
        repo.feed(BINARY, &["hook", "pre-push", "origin", "url"], input)
            .refuses("line 1")
            .says("--no-verify");
    }
    repo.git(&["config", "core.hooksPath", ".git/config/hooks"]);
    repo.preflight(&["hooks", "install"])
        .refuses("config/hooks");
    repo.git(&["config", "--unset", "core.hooksPath"]);
    repo.run("cp", &[BINARY, "../it's here"]).exits(0);
    repo.run(repo.outside("it's here"), &["hooks", "install"])
        .exits(0);
    repo.git(&["remote", "add", "upstream", "../unplugged"]);
    push(&repo, &["--dry-run", "mine"])
        .exits(0)
        .says("cannot reach the remote `upstream`");
    std::fs::remove_file(repo.outside("it's here")).unwrap();
    let git_folder = repo.run("sh", &["-c", "dirname \"$(command -v git)\""]).out;
    let repo = repo.with("PATH", format!("{}:/usr/bin:/bin", git_folder.trim()));
    push(&repo, &["mine"])
        .exits(1)
        .says("Reinstall")
        .says("--no-verify");
    assert_eq!(
        repo.run("git", &["commit", "-q", "--allow-empty", "-m", "x"])
            .exits(0)
            .err,
        ""
    );
}

#[test]
fn the_base_is_found_whatever_the_remote_is_called() {
    let repo = hooked(&[]);
    repo.git(&["remote", "rename", "origin", "forge"]);
    repo.git(&["remote", "add", "backup", "../nowhere"]);
    repo.commit(&[("lending/extra.py", "")]);
    repo.git(&["push", "-q", "forge", "main"]);
    repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    repo.commit(&[(
        "tests/test_extra.py",
        "def test_extra():\n    import lending.extra\n",
    )]);
    let path = repo
        .git(&["remote", "get-url", "forge"])
        .replace("file://", "");
    for destination in ["forge", &path] {
        repo.run("git", &["push", "-f", destination, "main"])
            .exits(1)
            .says("pure_warrior_bug");
    }
}

#[test]
fn a_pull_request_counts_by_where_the_push_goes() {
    let hub = Hub::new(library(&[]));
    let (repo, fork) = (&hub.repo, format!("{}/stranger/lending.git", hub.address));
    repo.branch("release", &[ADD_NOTICE]);
    repo.git(&["push", "-q", "origin", "release"]);
    repo.git(&["init", "-q", "--bare", "../fork.git"]);
    repo.git(&["remote", "add", "mine", &fork]);
    repo.git(&["config", "url.../fork.git.insteadOf", &fork]);
    hub.make_fork(hub.open(&[LONGER_LOANS]), "NONE");
    hub.edit(hub.open(&[HARMLESS]), |pull| {
        pull["head"]["ref"] = "main".into()
    });
    [1, 2]
        .into_iter()
        .for_each(|number| hub.edit(number, |pull| pull["base"]["ref"] = "release".into()));
    repo.preflight(&["hooks", "install"]).exits(0);
    repo.run("git", &["push", "mine", "topic-1"])
        .exits(1)
        .says(NOTICE);
    push(repo, &["topic-1:main"]).exits(0);
}
