//! `preflight sweep`.

use crate::support::{BINARY, Folder, GONE, as_people_save};

pub fn stall(root: &Folder, name: &str, init: &[&str]) -> Folder {
    let repo = root.at(name);
    repo.git(&[&["init", "-q"], init].concat());
    repo.days_ago(60.0)
        .commit(&[("notes.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n")]);
    repo.days_ago(60.0).add_origin();
    repo
}

pub fn sweep(root: &Folder) -> Vec<String> {
    root.preflight(&["sweep", "--root", ".", "--json"])
        .exits(0)
        .rows("stalls", &["name", "state", "note"])
}

#[test]
fn notes_say_what_is_lying_about() {
    let root = Folder::new();
    let tired = stall(&root, "a", &[]);
    tired.git(&["checkout", "-q", "-b", "topic"]);
    tired.days_ago(9.5).commit(&[("notes.txt", "mine\n")]);
    tired
        .days_ago(3.5)
        .write(&[("notes.txt", "stashed\n")])
        .git(&["stash", "-q"]);
    tired.write(&[("new/untracked.txt", "")]);
    let merging = stall(&root, "b", &[]);
    merging.branch("side", &[("notes.txt", "side\n")]);
    merging.days_ago(1.5).commit(&[("notes.txt", "main\n")]);
    merging.run("git", &["merge", "side"]).exits(1);
    stall(&root, "c", &[])
        .write(&[("notes.txt", GONE)])
        .run("touch", &["-t", "202001010000", "."])
        .exits(0);
    root.write(&[
        ("d é/CHARTER.md", ""),
        ("e/construct.yaml", "lifecycle: dormant\n"),
        ("f/.git", "gitdir: /nowhere\n"),
    ]);
    root.run("touch", &["-t", "202605191200", "d é/CHARTER.md"])
        .exits(0);
    std::os::unix::fs::symlink("loop", root.path.join("loop")).unwrap();
    let rows = sweep(&root);
    assert_eq!(
        rows[0],
        "a cooling 1 unpushed (9d), dirty tree; 1 stash (3d); branch fatigue: topic left the default branch 9d ago"
    );
    assert_eq!(
        rows[1],
        "b warm 2 unpushed (1d), dirty tree; unpushed on main, side; unfinished merge"
    );
    assert!(
        rows[2].starts_with("c cooling 1 dirty file, untouched for"),
        "{rows:?}"
    );
    assert_eq!(
        rows[3..5],
        [
            "d é seed charter from 2026-05-19, not yet planted",
            "e seed not yet planted; construct.yaml: unknown lifecycle \"dormant\""
        ]
    );
    assert!(
        rows.len() == 6 && rows[5].starts_with("f unreadable"),
        "{rows:?}"
    );
}

#[test]
fn work_that_landed_in_any_way_is_no_ghost() {
    let root = Folder::new();
    for name in ["rebased", "squashed-with-more", "tagged"] {
        let repo = stall(&root, name, &[]).days_ago(45.0);
        repo.git(&["checkout", "-q", "-b", "topic"]);
        repo.commit(&[("work.txt", "1\n")]);
        repo.commit(&[("notes.txt", "one\n2\n3\n4\n5\n6\n7\n8\n9\n")]);
        if name == "tagged" {
            repo.git(&["tag", "-a", "v1", "-m", "v1"]);
            repo.git(&["checkout", "-q", "v1"]);
            repo.git(&["branch", "-D", "topic"]);
            continue;
        }
        repo.git(&["checkout", "-q", "main"]);
        if name == "rebased" {
            repo.commit(&[("other.txt", "")]);
            repo.git(&["cherry-pick", "main..topic"]);
            repo.commit(&[("work.txt", "2\n")]);
        } else {
            repo.commit(&[
                ("work.txt", "1\n"),
                ("notes.txt", "one\n2\n3\n4\n5\n6\n7\n8\nnine\n"),
            ]);
        }
        repo.git(&["push", "-q"]);
    }
    let before = root.snapshot();
    assert!(
        sweep(&root)
            .iter()
            .all(|row| row.contains(" crystallized clean")),
        "{:?}",
        sweep(&root)
    );
    assert_eq!(root.snapshot(), before);
}

#[test]
fn unusual_clones_hide_no_ghost_and_invent_none() {
    let root = Folder::new();
    let origin = stall(&root.beside("elsewhere"), "source", &[]);
    let url = origin.git(&["remote", "get-url", "origin"]);
    origin.git(&[
        "-C",
        &url["file://".len()..],
        "config",
        "uploadpack.allowFilter",
        "true",
    ]);
    for (name, option) in [
        ("partial", "--filter=blob:none"),
        ("shallow", "--depth=1"),
        ("single", "--single-branch"),
        ("sparse", "--sparse"),
    ] {
        root.git(&["clone", "-q", option, &url, name]);
    }
    origin.days_ago(50.0).commit(&[("more.txt", "")]);
    origin.git(&["push", "-q"]);
    root.at("shallow").git(&["fetch", "-q", "--depth=1"]);
    root.at("single").git(&["checkout", "-q", "-b", "topic"]);
    root.at("sparse")
        .git(&["sparse-checkout", "set", "--sparse-index", "sub"]);
    let has_reftable = root
        .run("git", &["init", "-q", "--ref-format=reftable", "../probe"])
        .code
        == 0;
    stall(
        &root,
        "table",
        &[if has_reftable {
            "--ref-format=reftable"
        } else {
            "-q"
        }],
    );
    stall(&root, "sha", &["--object-format=sha256"]).git(&["checkout", "-q", "--detach"]);
    ["partial", "single", "sparse", "table", "sha"]
        .into_iter()
        .for_each(|name| drop(root.at(name).days_ago(40.0).commit(&[("work.txt", "x")])));
    root.at("single")
        .days_ago(40.0)
        .git(&["push", "-q", "-u", "origin", "topic"]);
    let rows = sweep(&root);
    assert_eq!(
        rows.iter()
            .map(|row| row.split(' ').nth(1).unwrap())
            .collect::<Vec<_>>(),
        [
            "ghost",
            "ghost",
            "crystallized",
            "crystallized",
            "ghost",
            "ghost"
        ],
        "{rows:?}"
    );
    assert!(rows[3].contains("cannot tell"));
}

#[test]
fn a_declaration_reads_the_same_however_it_was_saved() {
    let root = Folder::new();
    for saved in as_people_save("Lifecycle: ARCHIVED\nreason: déjà vu\n") {
        root.write_bytes("old/construct.yaml", &saved);
        assert_eq!(sweep(&root), ["old archived déjà vu; not yet planted"]);
    }
}

#[test]
fn the_wall_keeps_its_encoding_its_link_and_every_block() {
    let root = Folder::new();
    root.write(&[("idea/CHARTER.md", "")]);
    let (top, old) = (
        "\u{FEFF}# Wall\r\n\r\n```\r\n## 2000-01-01 in code\r\n```\r\n\r\n",
        "## 2020-01-01 — é\r\n",
    );
    root.write(&[("../real.md", &format!("{top}{old}"))]);
    std::os::unix::fs::symlink("../real.md", root.path.join("WALL.md")).unwrap();
    let racing: Vec<_> = (0..8)
        .map(|_| {
            root.command(
                BINARY,
                &["sweep-bonfire", "--root", ".", "--trigger", "a|b"],
            )
            .spawn()
            .unwrap()
        })
        .collect();
    racing
        .into_iter()
        .for_each(|mut sweep| assert!(sweep.wait().unwrap().success()));
    let wall = root.read("../real.md");
    assert!(
        wall.starts_with(top) && wall.ends_with(old) && !wall.replace("\r\n", "").contains('\n')
    );
    assert_eq!(
        wall.matches("— sweep — a\\|b\r\n\r\n| stall | state | note |")
            .count(),
        8
    );
    root.write_bytes("../real.md", b"caf\xe9");
    root.preflight(&["sweep", "--root", "."])
        .refuses("WALL.md")
        .says("idea");
    assert_eq!(std::fs::read(root.outside("real.md")).unwrap(), b"caf\xe9");
}

#[test]
fn the_commit_hook_mentions_a_ghost_once_a_day() {
    let repo = crate::hooks::hooked(&[(".preflight.yml", "hooks: {sweep: true}\n")]);
    stall(&repo.beside("home/bonfire"), "lost", &[])
        .days_ago(40.0)
        .commit(&[("work.txt", "")]);
    let said = [0, 1].map(|_| {
        repo.run("git", &["commit", "-q", "--allow-empty", "-m", "x"])
            .err
    });
    assert_eq!(said, ["preflight sweep: ghost: lost\n", ""]);
    assert!(!repo.has("../home/bonfire/WALL.md"));
}

#[test]
fn dirty_files_are_those_that_git_reports() {
    let root = Folder::new();
    let edits = [
        "true",
        "touch notes.txt",
        "echo more >> notes.txt",
        "printf '9\\n8\\n7\\n6\\n5\\n4\\n3\\n2\\n1\\n' > notes.txt",
        "chmod +x notes.txt",
        "rm notes.txt",
        "echo a > new; echo b > a.log; mkdir out; echo c > out/c",
        "mkdir -p a/b empty; touch a/b/c a/d",
        "touch new; git add -N new",
        "git mv notes.txt moved",
        "git update-index --assume-unchanged notes.txt; echo x >> notes.txt",
        "rm notes.txt; ln -s elsewhere notes.txt",
    ];
    let mut expected = Vec::new();
    for (at, edit) in edits.into_iter().enumerate() {
        let repo = stall(&root, &format!("{at:02}"), &[]);
        repo.commit(&[(".gitignore", "*.log\nout/\n")]);
        repo.run("sh", &["-c", edit]).exits(0);
        expected.push(
            repo.git(&[
                "--no-optional-locks",
                "status",
                "--porcelain",
                "-uall",
                "--no-renames",
            ])
            .lines()
            .count()
            .to_string(),
        );
    }
    assert_eq!(
        root.preflight(&["sweep", "--root", ".", "--json"])
            .rows("stalls", &["dirty_files"]),
        expected
    );
}
