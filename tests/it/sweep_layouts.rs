//! `preflight sweep` on nested folders, worktrees, bare clones and submodules.

use crate::support::Folder;
use crate::sweep::{stall, sweep};

fn states(root: &Folder, args: &[&str]) -> Vec<String> {
    root.preflight(&[&["sweep", "--root", ".", "--json"], args].concat())
        .exits(0)
        .rows("stalls", &["name", "state"])
}

fn forget_work_in(repo: &Folder) {
    repo.days_ago(45.5).commit(&[("work.txt", "forgotten\n")]);
}

/// The URL of a remote that lies outside the root.
fn remote(root: &Folder) -> String {
    stall(&root.beside("elsewhere"), "source", &[]).git(&["remote", "get-url", "origin"])
}

#[test]
fn clones_are_found_down_to_the_depth_and_each_only_once() {
    let root = Folder::new();
    root.write(&[
        ("host/owner/api/CHARTER.md", ""),
        ("a/b/c/deep/CHARTER.md", ""),
        (".dotfiles/CHARTER.md", ""),
        (".cache/hidden/CHARTER.md", ""),
        ("web/node_modules/theirs/CHARTER.md", ""),
    ]);
    std::os::unix::fs::symlink("host", root.path.join("alias")).unwrap();

    assert_eq!(
        states(&root, &[]),
        [".dotfiles seed", "host/owner/api seed"]
    );
    assert_eq!(states(&root, &["--depth", "1"]), [".dotfiles seed"]);
    assert_eq!(states(&root, &["--depth", "4"])[1], "a/b/c/deep seed");
    assert_eq!(states(&root, &["--root", "host"]).len(), 2);
}

#[test]
fn namesakes_in_two_roots_get_their_full_paths() {
    let root = Folder::new();
    let other = root.beside("other");
    root.write(&[("api/CHARTER.md", "")]);
    other.write(&[("api/CHARTER.md", ""), ("web/CHARTER.md", "")]);

    assert_eq!(
        states(&root, &["--root", other.name()]),
        [
            format!("{}/api seed", root.name()),
            format!("{}/api seed", other.name()),
            "web seed".to_owned()
        ]
    );
}

#[test]
fn finding_no_stall_is_not_good_news() {
    let ran = Folder::new()
        .preflight(&["sweep", "--root", "."])
        .exits(0)
        .says("No stall found")
        .says("--depth");

    assert!(!ran.out.contains("No forgotten work"), "{ran:?}");
}

#[test]
fn worktrees_inside_a_stall_and_outside_the_root_are_stalls() {
    let root = Folder::new();
    let repo = stall(&root, "shop", &[]);
    repo.git(&["worktree", "add", "-q", "inner/fix"]);
    repo.write(&[("inner/fix/new.txt", "")]);
    forget_work_in(&repo.worktree("far"));
    std::fs::remove_dir_all(repo.worktree("deleted").path).unwrap();

    let ran = root.preflight(&["sweep", "--root", ".", "--json"]);
    assert_eq!(
        ran.rows("stalls", &["name", "state", "dirty_files"]),
        ["../far ghost 0", "shop ghost 0", "shop/inner/fix warm 1"]
    );

    let table = root.preflight(&["sweep", "--root", "."]).out;
    assert!(table.rfind("ghost") < table.find("warm"), "{table}");
}

#[test]
fn a_bare_clone_answers_only_for_what_was_committed_since() {
    let root = Folder::new();
    let url = remote(&root);
    let home = root.at("shop");
    home.git(&["clone", "-q", "--bare", &url, ".bare"]);
    home.write(&[(".git", "gitdir: ./.bare\n")]);
    home.git(&["worktree", "add", "-q", "main", "main"]);
    home.git(&["worktree", "add", "-q", "topic"]);
    forget_work_in(&home.at("topic"));

    root.git(&["clone", "-q", "--bare", &url, "mirror.git"]);
    root.git(&["clone", "-q", "--bare", &url, "till.git"]);
    let till = root.at("till.git");
    till.git(&["worktree", "add", "-q", "../till-main", "main"]);

    let expected = [
        "shop crystallized",
        "shop/main crystallized",
        "shop/topic ghost",
        "till-main crystallized",
    ];
    assert_eq!(states(&root, &[]), expected);
    home.git(&["gc", "-q"]);
    assert_eq!(states(&root, &[]), expected);
    assert!(sweep(&root)[2].contains("1 unpushed (45d)"));

    // The branch outlives its worktree.
    till.git(&["worktree", "add", "-q", "../till-fix"]);
    forget_work_in(&root.at("till-fix"));
    till.git(&["worktree", "remove", "../till-fix"]);
    assert_eq!(states(&root, &[])[4], "till.git ghost");
}

#[test]
fn a_fetched_pull_request_is_unpushed_only_once_it_has_moved() {
    let root = Folder::new();
    let url = remote(&root);
    let author = root.beside("elsewhere/source");
    forget_work_in(&author);
    author.git(&["push", "-q", "origin", "HEAD:refs/pull/7/head"]);

    for (name, commands) in [
        ("branch", "git fetch origin pull/7/head:pr; git fetch"),
        (
            "detached",
            "git fetch origin pull/7/head; git checkout FETCH_HEAD; git fetch",
        ),
        (
            "moved",
            "git fetch origin pull/7/head:pr; git checkout pr; touch a; git add a; git commit -m a",
        ),
        (
            "own",
            "git checkout --detach; touch a; git add a; git commit -m a; git push origin HEAD:refs/pull/8/head
             git checkout main; git fetch origin pull/8/head:pr; git fetch",
        ),
    ] {
        root.git(&["clone", "-q", &url, name]);
        root.at(name).run("sh", &["-ec", commands]).exits(0);
    }

    let ran = root.preflight(&["sweep", "--root", ".", "--json"]);
    assert_eq!(
        ran.rows("stalls", &["state", "unpushed"]),
        ["crystallized 0", "crystallized 0", "warm 1", "hot 0"]
    );
}

#[test]
fn a_submodules_unpushed_commit_counts_for_its_parent() {
    let root = Folder::new();
    let url = remote(&root);
    let repo = stall(&root, "shop", &[]).days_ago(60.0);
    repo.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        &url,
        "lib",
    ]);
    repo.commit(&[]);
    repo.git(&["push", "-q"]);
    assert_eq!(states(&root, &[]), ["shop crystallized"]);

    repo.at("lib").git(&["checkout", "-q", "--detach"]);
    forget_work_in(&repo.at("lib"));
    assert_eq!(
        sweep(&root),
        ["shop ghost 1 unpushed (45d), dirty tree; unpushed in submodule lib"]
    );
}

#[test]
fn notes_name_a_deleted_upstream_and_what_only_a_tag_holds() {
    let root = Folder::new();
    let gone = stall(&root, "gone", &[]);
    gone.git(&["checkout", "-q", "-b", "topic"]);
    forget_work_in(&gone);
    gone.git(&["push", "-q", "-u", "origin", "topic"]);
    gone.git(&["push", "-q", "origin", ":topic"]);

    let tagged = stall(&root, "tagged", &[]);
    tagged.git(&["tag", "v1"]);
    forget_work_in(&tagged);
    tagged.git(&["tag", "-a", "-m", "later", "parked"]);
    tagged.git(&["reset", "-q", "--hard", "v1"]);

    // The second time round, the tags are packed.
    for _ in 0..2 {
        let rows = sweep(&root);
        assert!(rows[0].starts_with("gone ghost"), "{rows:?}");
        assert!(
            rows[0].contains("the upstream of topic is gone"),
            "{rows:?}"
        );
        assert!(
            rows[1].ends_with("1 commit (45d) held only by tag parked"),
            "{rows:?}"
        );
        tagged.git(&["gc", "-q"]);
    }
}
