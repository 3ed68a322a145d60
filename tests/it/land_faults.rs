//! `preflight land` when something is in its way: uncommitted work, refusals, races and kills.

use crate::land::{ALWAYS_GREEN, land, tip, with_changes};
use crate::support::library::*;
use crate::support::{BINARY, Ending, Folder, kill, strings, wait_until};

/// A repository with a remote and one change, whose only check runs `script` in its checkout.
fn with_script_as_suite(script: &str) -> Folder {
    let repo = library(&[]);
    let body = format!("cd '{}' || exit\n{script}", repo.name());
    let suite = repo.script("../suite", &body);

    let policy = format!("pytest: false\ndisciplines: [{{name: suite, run: \"'{suite}'\"}}]\n");
    repo.commit(&[(".preflight.yml", &policy)]);
    repo.branch("pr/1", &[HARMLESS]);
    repo.add_origin();
    repo
}

fn assert_nothing_landed(repo: &Folder) {
    assert_eq!(repo.git(&["branch", "-a", "--contains", "pr/1"]), "pr/1");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn no_kind_of_uncommitted_work_is_overwritten() {
    let repo = with_changes(
        &[ALWAYS_GREEN],
        &[&[LONGER_LOANS, HARMLESS, (".env", "theirs")]],
    );
    repo.git(&["config", "merge.autoStash", "true"]);
    repo.write(&[(".git/info/exclude", ".env\n")]);
    let old = tip(&repo, "main");

    for edited_untracked_or_ignored in [LONGER_LOANS.0, HARMLESS.0, ".env"] {
        let path = edited_untracked_or_ignored;
        repo.write(&[(path, "mine")]);

        land(&repo, &[])
            .refuses("would overwrite uncommitted work")
            .says(path);

        assert_eq!(repo.read(path), "mine");
        assert_eq!(tip(&repo, "main"), old);
        repo.git(&["stash", "-q", "--all"]);
    }

    repo.git(&["config", "branch.main.mergeOptions", "--squash"]);
    land(&repo, &[]).exits(0);
    assert_eq!(tip(&repo, "main^"), old);
}

#[test]
fn the_files_are_put_back_if_the_branch_cannot_move() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[LONGER_LOANS, HARMLESS]]);

    repo.write(&[(".git/refs/heads/main.lock", "")]);
    land(&repo, &[]).refuses("main.lock");
    assert_nothing_landed(&repo);

    std::fs::remove_file(repo.path.join(".git/refs/heads/main.lock")).unwrap();
    repo.script(
        ".git/hooks/reference-transaction",
        "! grep -q refs/heads/main",
    );
    land(&repo, &[]).refuses("hook");
    assert_nothing_landed(&repo);
}

#[test]
fn a_base_that_is_being_rebased_is_left_alone() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[HARMLESS]]);
    repo.commit(&[("second", "")]);
    repo.run("git", &["rebase", "--exec", "false", "HEAD^"])
        .exits(1);

    land(&repo, &[]).refuses("being rebased");
    assert_nothing_landed(&repo);
}

#[test]
fn a_refusing_remote_lands_nothing_and_is_quoted() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[HARMLESS]]);
    repo.add_origin();
    let origin = repo.at(repo.origin_path());
    origin.script("hooks/pre-receive", "echo 'main is protected' >&2; exit 1");

    let ran = land(&repo, &["--push"]).refuses("main is protected");

    assert!(strings(&ran.says("--branch").json()["landed"]).is_empty());
    assert_eq!(tip(&origin, "main"), tip(&repo, "main"));
    assert_nothing_landed(&repo);
}

#[test]
fn commits_are_signed_if_git_signs_and_a_failing_signer_lands_nothing() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[HARMLESS]]);
    let signer = repo.script("../signer", "echo 'no secret key' >&2; exit 2");
    repo.git(&["config", "commit.gpgSign", "yes"]);
    repo.git(&["config", "gpg.program", &signer]);

    land(&repo, &[]).refuses("cannot sign the commit of `pr/1`");
    assert_nothing_landed(&repo);

    let signs = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo a-signature";
    repo.script("../signer", signs);
    land(&repo, &[]).exits(0);
    assert!(
        repo.git(&["cat-file", "commit", "main"])
            .contains("gpgsig a-signature")
    );
}

#[test]
fn a_missing_identity_is_found_before_any_test_runs() {
    let repo = with_changes(&[], &[&[HARMLESS]]);
    repo.git(&["config", "--global", "--remove-section", "user"]);
    repo.git(&["config", "user.useConfigOnly", "true"]);

    land(&repo, &[]).refuses("no identity").says("user.email");

    assert_eq!(repo.starts(), 0);
    assert_nothing_landed(&repo);
}

#[test]
fn a_base_that_moves_during_the_run_is_judged_again() {
    let commit_once = "[ -e moved ] || { touch moved; git add moved; git commit -qm moved; }";

    for (script, flags, base) in [
        (commit_once.to_owned(), &[][..], "main"),
        (
            format!("{commit_once}; git push -q"),
            &["--push"],
            "origin/main",
        ),
    ] {
        let repo = with_script_as_suite(&script);

        let report = land(&repo, flags).exits(0).json();

        assert_eq!(report["runs"]["full"], 2);
        assert_eq!(report["base"]["commit"], tip(&repo, &format!("{base}^")));
        assert_eq!(
            repo.git(&["log", "-1", "--format=%s", &format!("{base}^")]),
            "moved"
        );
    }
}

#[test]
fn a_push_does_not_bring_back_what_was_taken_off_the_remote() {
    let repo = with_script_as_suite("git push -q --force origin main^:main");
    repo.commit(&[("secret", "")]);
    repo.git(&["push", "-q"]);

    land(&repo, &["--push"]).exits(0);

    assert_eq!(tip(&repo, "origin/main^"), tip(&repo, "main^"));
}

#[test]
fn a_base_that_never_rests_is_given_up_on() {
    let repo = with_script_as_suite("echo more >> CHANGES; git commit -qam more");

    land(&repo, &[]).refuses("moved each of the 4 times");

    assert_nothing_landed(&repo);
}

#[test]
fn of_two_lands_at_once_the_second_is_judged_on_top_of_the_first() {
    let repo = with_changes(&[], &[&[LONGER_LOANS], &[ADD_NOTICE]]);

    let running = ["pr/1", "pr/2"].map(|name| repo.command(BINARY, &["land", name]).spawn());
    let mut codes = running.map(|child| child.unwrap().wait().unwrap().code());

    codes.sort();
    assert_eq!(codes, [Some(0), Some(1)]);
    assert_eq!(repo.git(&["rev-list", "--merges", "--count", "main"]), "1");
}

/// A script that tells the test that it was reached, and then waits for the test's word.
fn pause(repo: &Folder) -> String {
    let meeting = repo.beside("meeting");
    format!(
        "cd '{}'; touch paused; while [ -e paused ] && [ ! -e go ]; do sleep 0.02; done",
        meeting.name()
    )
}

fn kill_at_pause_and_land_again(repo: &Folder, flags: &[&str], base: &str) {
    let meeting = repo.beside("meeting");
    let old = tip(repo, base);
    repo.write(&[("CHANGES", "mine\n")]);

    let args = [&["land", "pr/*"], flags].concat();
    let child = repo.command(BINARY, &args).spawn().unwrap();
    wait_until(|| meeting.has("paused"));
    assert_eq!(kill(child), Ending::Killed);
    assert_eq!(tip(repo, base), old);

    meeting.write(&[("go", "")]);
    land(repo, flags).exits(0);

    assert_eq!(tip(repo, &format!("{base}^")), old);
    assert_eq!(
        tip(repo, &format!("{base}^{{tree}}")),
        tip(repo, "pr/1^{tree}")
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "M CHANGES");
}

#[test]
fn a_kill_between_the_files_and_the_branch_is_finished() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[LONGER_LOANS, HARMLESS]]);
    let hook = format!("grep -q refs/heads/main || exit 0\n{}", pause(&repo));
    repo.script(".git/hooks/reference-transaction", &hook);

    kill_at_pause_and_land_again(&repo, &[], "main");
}

#[test]
fn a_kill_during_the_push_is_finished() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[HARMLESS]]);
    repo.add_origin();
    repo.at(repo.origin_path())
        .script("hooks/pre-receive", &pause(&repo));

    kill_at_pause_and_land_again(&repo, &["--push"], "origin/main");
}
