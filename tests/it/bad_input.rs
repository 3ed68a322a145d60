//! Bad input gives exit 2, the cause and the next step, and changes nothing.

use crate::support::library::*;
use crate::support::{BINARY, Folder, as_people_save, python};

#[test]
fn bad_arguments_and_machines() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.git(&["checkout", "-q", "--orphan", "pages"]);
    repo.commit(&[("index.html", "")]);
    repo.run(python(), &["-m", "venv", "--without-pip", "../bare"])
        .exits(0);
    let before = repo.snapshot();
    repo.preflight(&["check", "nope"]).refuses("`nope`");
    repo.check(&["--base", "nope"]).refuses("--base: `nope`");
    repo.check(&["--sibling", "nope"])
        .refuses("--sibling: `nope`");
    repo.preflight(&["check", "pages"])
        .refuses("unrelated histories");
    repo.check(&["--python", "../bare"])
        .refuses("pytest is not installed");
    repo.check(&["--python", "true"])
        .refuses("not a usable Python");
    repo.check(&["--config", "nope.yml"]).refuses("nope.yml");
    repo.check(&["--dirty"]).refuses("not checked out");
    repo.check(&["--", "--no-such-flag"])
        .refuses("--no-such-flag");
    repo.check(&["--pr", "1"]).exits(2);
    repo.with("PREFLIGHT_CACHE_DIR", repo.outside("home/.gitconfig/cache"))
        .check(&[])
        .refuses("the cache is not usable");
    repo.with("PREFLIGHT_CACHE_DIR", "cache")
        .check(&[])
        .refuses("inside the checkout");
    assert_eq!(repo.snapshot(), before);
    Folder::new().preflight(&[]).refuses("git repository");
    Folder::new().init().preflight(&[]).refuses("no commits");
}

#[test]
fn a_disk_that_takes_no_more_gives_no_verdict() {
    let repo = with_change(&[("big.bin", &"x".repeat(300_000))], &[HARMLESS]);
    let before = repo.snapshot();
    for blocks in [0, 1, 100] {
        repo.run(
            "sh",
            &[
                "-c",
                &format!("ulimit -f {blocks}; exec '{BINARY}' check mine"),
            ],
        )
        .refuses("");
    }
    assert_eq!(repo.snapshot(), before);
    repo.check(&[]).exits(0);
}

#[test]
fn no_verdict_replaces_an_earlier_report() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.check(&["--junit", "../junit.xml"]).exits(0);
    repo.check(&["--junit", "../junit.xml", "--base", "nope"])
        .exits(2);
    assert!(
        repo.read("../junit.xml")
            .contains(r#"<error type="no_verdict""#)
    );
}

#[test]
fn a_bad_policy_is_named_with_its_fault() {
    let repo = with_change(&[], &[HARMLESS]);
    let bomb = (1..9).fold(
        "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned(),
        |text, n| {
            format!(
                "{text}a{n}: &a{n} [{}]\n",
                format!("*a{}, ", n - 1).repeat(8)
            )
        },
    );
    for (policy, cause) in [
        ("pytest: {arg: []}", "pytest.arg: unknown field `arg`"),
        (
            "jobs: 0",
            "jobs: invalid value: integer `0`, expected a whole number above 0",
        ),
        ("siblings: none", "expected keys below it"),
        ("strict: true\nstrict: false", "duplicate"),
        ("strict: true\nStrict: false", "appears twice"),
        ("carry: [../secrets]", "inside the repository"),
        ("- a list", "key: value"),
        (
            "disciplines:\n  - name: a\n    run: ! grep x",
            "line 3: YAML drops a leading `!`",
        ),
        ("pytest: [", "not valid YAML"),
        (
            "disciplines: [{name: a, run: b}, {name: a, run: c}]",
            "used twice",
        ),
        (
            "disciplines: [{name: a, run: b, rerun: c}]",
            "needs `junit`",
        ),
        (
            "disciplines: [{name: a, run: b, junit: 'r/[.xml'}]",
            "junit",
        ),
        (&bomb, "aliases"),
        (&"[".repeat(5000), "nested"),
        (&"#".repeat(300_000), "limit"),
    ] {
        repo.write(&[("../bad.yml", policy)])
            .check(&["--config", "../bad.yml"])
            .refuses(cause)
            .says("bad.yml");
    }
}

#[test]
fn a_policy_reads_the_same_however_it_was_saved() {
    let repo = with_change(&[], &[BREAK_FINE]);
    for saved in as_people_save(
        "Pytest:\n  ARGS: [-k, due]\nsiblings:\n  source: None\nstrict: No\ncarry:\n",
    ) {
        repo.write_bytes("../policy.yml", &saved);
        repo.check(&["--config", "../policy.yml"]).exits(0);
    }
}

#[test]
fn a_report_to_stdout_does_not_replace_the_file_behind_it() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.write(&[("../log", "earlier\n")]);

    let command = format!("'{BINARY}' check mine --junit /dev/stdout >> ../log");
    repo.run("sh", &["-c", &command]).exits(0);

    let log = repo.read("../log");
    assert!(log.starts_with("earlier\n") && log.contains("<testsuite"));
}

#[test]
fn an_oversized_policy_is_refused_by_its_size() {
    // These bytes are not text, so another message would show that they were read.
    let huge = vec![0xC3; 2 << 20];
    let repo = library(&[]);
    repo.git(&["switch", "-c", "mine"]);
    repo.write_bytes(".preflight.yml", &huge);
    repo.commit(&[]);

    for flags in [&[][..], &["--config", ".preflight.yml"]] {
        repo.preflight(&[&["check"], flags].concat())
            .refuses("over the limit of 256 KiB");
    }
}
