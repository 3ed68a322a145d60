//! The kinds of repository that people have.

use crate::support::Folder;
use crate::support::library::*;

fn with_clashing_branches(repo: &Folder) {
    repo.branch("mine", &[LONGER_LOANS]);
    repo.branch("notice", &[ADD_NOTICE]);
    repo.commit(&[HARMLESS]);
}

#[track_caller]
fn assert_clash(repo: &Folder, sibling: &str) {
    assert_eq!(
        repo.check(&["--sibling", sibling])
            .rows("failures", &["class", "id"]),
        [format!("cross_wave_interaction {NOTICE}")]
    );
}

#[test]
fn sha256_and_reftable() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let repo = Folder::new();
        // Reftable arrived in git 2.45; an older git cannot have such a repository.
        if repo.run("git", &["init", "-q", option]).code != 0 && option.contains("reftable") {
            continue;
        }
        let repo = fill(repo, &[]);
        with_clashing_branches(&repo);
        repo.add_origin();
        assert_clash(&repo, "not*");
    }
}

#[test]
fn shallow_partial_and_sparse_clones() {
    let repo = library(&[]);
    with_clashing_branches(&repo);
    let origin = repo.add_origin();
    repo.git(&["push", "-q", "origin", "mine", "notice"]);
    repo.git(&[
        "-C",
        &origin["file://".len()..],
        "config",
        "uploadpack.allowFilter",
        "true",
    ]);
    for (at, option) in [
        "--depth=1",
        "--filter=blob:none",
        "--filter=tree:0",
        "--sparse",
    ]
    .into_iter()
    .enumerate()
    {
        let clone = repo
            .beside(&format!("clone-{at}"))
            .with("PREFLIGHT_CACHE_DIR", repo.outside(&format!("cache-{at}")));
        clone.git(&[
            "clone",
            "-q",
            "--no-single-branch",
            "-b",
            "mine",
            option,
            &origin,
            ".",
        ]);
        assert_clash(&clone, "origin/notice");
    }
}

#[test]
fn a_submodule_is_present_at_the_merged_commit() {
    let repo = library(&[]);
    let rates = repo.beside("rates").init();
    rates.commit(&[("rate.txt", "2")]);
    repo.git(&["submodule", "add", "-q", rates.name(), "vendor/rates"]);
    repo.commit(&[(
        "tests/test_rate.py",
        "from pathlib import Path\n\n\ndef test_rate():\n    assert Path('vendor/rates/rate.txt').read_text() == '2'\n",
    )]);
    let newer = rates.commit(&[("rate.txt", "3")]);
    repo.git(&["checkout", "-q", "-b", "mine"]);
    repo.git(&[
        "update-index",
        "--cacheinfo",
        &format!("160000,{newer},vendor/rates"),
    ]);
    repo.git(&["commit", "-qm", "bump"]);
    assert_eq!(
        repo.check(&[]).failures(),
        ["pure_warrior_bug tests/test_rate.py::test_rate mine"]
    );
    repo.write(&[("vendor/rates/rate.txt", "4")])
        .preflight(&["--dirty"])
        .refuses("submodule vendor/rates has uncommitted");
}

#[test]
fn merge_attributes_are_those_of_the_base() {
    let repo = with_change(&[], &[("CHANGES", "mine\n")]);
    repo.commit(&[
        ("CHANGES", "theirs\n"),
        (".gitattributes", "CHANGES merge=union\n"),
    ]);
    repo.git(&["checkout", "-q", "mine"]);
    assert_eq!(repo.check(&[]).verdict(), "green");
}

#[test]
fn the_scratch_tree_has_history_and_tags_and_fires_no_hook() {
    let test = "import subprocess\n\n\ndef test_git():\n    assert subprocess.check_output(['git', 'describe', '--tags', '--dirty']).startswith(b'v1-')\n    subprocess.run(['git', 'tag', 'made-by-a-test'], check=True)\n";
    let repo = with_change(&[], &[("tests/test_git.py", test)]);
    repo.git(&["tag", "-a", "v1", "-m", "v1"]);
    repo.branch("other", &[HARMLESS]);
    for hook in [
        "post-checkout",
        "post-merge",
        "post-index-change",
        "reference-transaction",
    ] {
        repo.script(
            &format!(".git/hooks/{hook}"),
            &format!("touch '{}'", repo.outside("fired").display()),
        );
    }
    assert_eq!(repo.check(&["--sibling", "other"]).failures(), [""; 0]);
    assert_eq!(
        (repo.git(&["tag"]).as_str(), repo.has("../fired")),
        ("v1", false)
    );
}

#[test]
fn the_base_is_fetched_from_upstream_unless_offline() {
    let repo = with_change(&[], &[LONGER_LOANS]);
    repo.add_origin();
    let upstream = repo.beside("upstream");
    upstream.git(&["clone", "-q", repo.name(), "."]);
    repo.git(&["remote", "add", "upstream", upstream.name()]);
    repo.check(&[]).exits(0);
    upstream.commit(&[ADD_NOTICE]);
    repo.check(&["--offline"]).exits(0).says("last seen");
    repo.check(&[]).exits(1);
    std::fs::remove_dir_all(&upstream.path).unwrap();
    repo.check(&[]).refuses("--offline");
}

#[test]
fn a_branch_of_the_same_name_on_another_remote_is_a_sibling() {
    let repo = library(&[]);
    with_clashing_branches(&repo);
    repo.add_origin();
    for name in ["alice/mine", "alice/main"] {
        repo.git(&["update-ref", &format!("refs/remotes/{name}"), "notice"]);
        assert_clash(&repo, name);
    }
}

#[test]
fn the_default_branch_is_the_one_that_the_remote_has_now() {
    let repo = library(&[]);
    with_clashing_branches(&repo);
    let origin = repo.add_origin();
    repo.git(&["push", "-q", "origin", "notice"]);
    repo.git(&[
        "-C",
        &origin["file://".len()..],
        "symbolic-ref",
        "HEAD",
        "refs/heads/notice",
    ]);
    assert_eq!(repo.check(&[]).exits(1).json()["base"]["name"], "notice");
}

#[test]
fn a_merge_driver_with_a_relative_path_works_in_an_old_git() {
    let base = [(".gitattributes", "CHANGES merge=join\n")];
    let repo = with_change(&base, &[("CHANGES", "mine\n")]);
    repo.script("join.sh", r#"cat "$2" >> "$1""#);
    repo.git(&["config", "merge.join.driver", "./join.sh %A %B"]);
    repo.commit(&[("CHANGES", "theirs\n")]);

    let real_git = repo.run("sh", &["-c", "command -v git"]).out;
    let programs = repo.beside("programs");
    let pretend = r#"case " $* " in *" version ") echo "git version 2.42.0"; exit ;; esac"#;
    programs.script(
        "git",
        &format!("{pretend}\nexec {} \"$@\"", real_git.trim()),
    );

    repo.with_on_path(&programs.path)
        .check(&["-vv"])
        .exits(0)
        .says("older than 2.43");
}
