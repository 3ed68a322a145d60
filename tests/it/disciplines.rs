//! Other test runners and linters.

use crate::support::library::*;
use crate::support::{Folder, GONE, as_people_save};

#[test]
fn a_disciplines_exit_code_is_debt_only_where_allowed() {
    let policy = "pytest: false\ndisciplines: [{name: lint, run: '! ls *.bad'}]\n";
    assert_eq!(
        with_change(&[(".preflight.yml", policy)], &[("new.bad", "")])
            .check(&[])
            .failures(),
        ["pure_warrior_bug lint mine"]
    );
    let repo = with_change(
        &[
            (".preflight.yml", &policy.replace("pytest: false\n", "")),
            ("old.bad", ""),
        ],
        &[HARMLESS],
    );
    repo.check(&[]).refuses("lint fails on the base too");
    repo.commit(&[(
        ".preflight.yml",
        &policy.replace("}]", ", allow_debt: true}]"),
    )]);
    assert_eq!(
        repo.check(&[]).exits(0).failures(),
        ["pre_existing_debt lint"]
    );
}

#[test]
fn every_run_of_a_discipline_is_announced_and_counted_as_full() {
    let tally = Folder::new();
    let policy = format!(
        "pytest: false\ndisciplines: [{{name: lint, run: 'echo >> \"{}/runs\"; ! ls *.bad'}}]\n",
        tally.path.display()
    );
    let ran = with_change(&[(".preflight.yml", &policy)], &[("new.bad", "")])
        .check(&[])
        .exits(1);
    let runs = tally.read("runs").lines().count();
    assert!(runs > 2, "the failure was not confirmed");
    assert_eq!(ran.json()["runs"]["full"], runs);
    assert_eq!(ran.json()["runs"]["targeted"], 0);
    assert_eq!(
        ran.err
            .lines()
            .filter(|line| line.contains(" on main"))
            .count(),
        runs,
        "{}",
        ran.err
    );
}

const REPORT: &str = "<testsuites>\n<testsuite name='s'><testsuite>\n<testcase classname='c' name='é'/>\n<testcase name='b'/>\n</testsuite></testsuite>\n</testsuites>\n";

fn with_junit_discipline() -> Folder {
    let policy = "pytest: false\ndisciplines: [{name: unit, run: 'cp given.xml out.xml; test ! -e exit-badly', junit: out.xml}]\n";
    library(&[
        (".preflight.yml", policy),
        ("given.xml", REPORT),
        ("out.xml", REPORT),
    ])
}

#[test]
fn a_missing_malformed_or_unexplained_report_is_a_failure() {
    let repo = with_junit_discipline();
    for (at, change) in [
        ("given.xml", GONE),
        ("given.xml", &REPORT[..60]),
        ("given.xml", "<html/>"),
        ("given.xml", "<testsuite/>"),
        ("exit-badly", ""),
    ]
    .into_iter()
    .enumerate()
    {
        repo.branch(&format!("b{at}"), &[change]);
        assert_eq!(
            repo.preflight(&["check", &format!("b{at}"), "--json"])
                .exits(1)
                .rows("failures", &["id"]),
            ["unit"],
            "{change:?}"
        );
    }
}

#[test]
fn a_junit_report_reads_the_same_however_it_was_saved() {
    let repo = with_junit_discipline();
    for saved in
        as_people_save(&REPORT.replace("name='é'/>", "name='é'><Failure>no</Failure></testcase>"))
    {
        repo.write_bytes("given.xml", &saved);
        assert_eq!(
            repo.preflight(&["--dirty", "--json"])
                .rows("failures", &["id", "message"]),
            ["unit::c::é no"]
        );
    }
}

#[test]
fn an_old_failure_does_not_hide_a_runner_that_stops_early() {
    let debt = "<testcase name='old'><failure/></testcase>";
    let runner = |rest: &str, end: &str| {
        format!("echo \"<testsuite><testcase name='a'/>{debt}{rest}</testsuite>\" > out.xml; {end}")
    };
    let policy = "pytest: false\ndisciplines: [{name: unit, run: sh runner, junit: out.xml}]\n";
    let repo = library(&[
        (".preflight.yml", policy),
        ("runner", &runner("<testcase name='b'/>", "exit 1")),
    ]);
    repo.branch("crashes", &[("runner", &runner("", "kill $$"))]);
    repo.preflight(&["check", "crashes"]).exits(1);
    repo.branch("mine", &[("runner", &runner("", "exit 1"))]);
    repo.check(&[]).refuses("may have stopped early");
}

/// Runs the cases that the given file lists. A case fails if the tree has a file `NAME.bad`.
const LISTED_CASES: &str = r#"
status=0
echo '<testsuite>' > out.xml
for name in $(cut -f2 "$1"); do
  failure=
  if test -e "$name.bad"; then failure='<failure/>' status=1; fi
  echo "<testcase classname='box' name='$name'>$failure</testcase>" >> out.xml
done
echo '</testsuite>' >> out.xml
exit $status
"#;

/// A discipline with two cases, and a change that breaks one of them.
fn with_rerun(rerun: &str) -> Folder {
    let policy = format!(
        "pytest: false\ndisciplines: [{{name: unit, run: sh runner all, rerun: '{rerun}', junit: out.xml}}]\n"
    );
    let base = [
        (".preflight.yml", policy.as_str()),
        ("runner", LISTED_CASES),
        ("all", "box\topens\nbox\tshuts\n"),
    ];
    with_change(&base, &[("shuts.bad", "")])
}

#[test]
fn rerun_is_asked_for_the_failing_cases_only() {
    let tally = Folder::new();
    let repo = with_rerun(&format!(
        r#"cat "$PREFLIGHT_CASES" >> "{}/asked"; sh runner "$PREFLIGHT_CASES""#,
        tally.path.display()
    ));

    let ran = repo.check(&[]).exits(1);

    let asked = tally.read("asked");
    assert_eq!(ran.failures(), ["pure_warrior_bug unit::box::shuts mine"]);
    assert!(asked.starts_with("box\tshuts\n") && !asked.contains("opens"));
    assert_eq!(ran.json()["runs"]["targeted"], asked.lines().count());
}

#[test]
fn a_new_case_that_fails_once_is_not_excused_as_flaky() {
    let runner = r#"
status=0
echo '<testsuite>' > out.xml
for name in $(cut -f2 "$1" | grep -Fx -f names); do
  failure=
  if test "$name" = new && mkdir "$ONCE"; then failure='<failure/>' status=1; fi
  echo "<testcase classname='box' name='$name'>$failure</testcase>" >> out.xml
done
echo '</testsuite>' >> out.xml
exit $status
"#;
    let policy = "pytest: false\ndisciplines: [{name: unit, run: sh runner names, \
                  rerun: 'sh runner \"$PREFLIGHT_CASES\"', junit: out.xml}]\n";
    let base = [
        (".preflight.yml", policy),
        ("runner", runner),
        ("names", "old\n"),
    ];
    let repo = with_change(&base, &[("names", "old\nnew\n")]);

    let ran = repo.with("ONCE", repo.outside("once")).check(&[]);

    assert_eq!(ran.failures(), ["pure_warrior_bug unit::box::new mine"]);
}

#[test]
fn a_rerun_that_matches_nothing_excuses_nothing() {
    for rerun in ["sh runner /dev/null", "true", "exit 4"] {
        assert_eq!(
            with_rerun(rerun).check(&[]).exits(1).failures(),
            ["pure_warrior_bug unit::box::shuts mine"],
            "{rerun}"
        );
    }
}

/// Reports the lines of the file `errors` in one case, as mypy does.
const TYPE_CHECKER: &str = r#"
echo "<testsuite><testcase name='all' time='1'><failure>$(cat errors)</failure></testcase></testsuite>" > out.xml
exit 1
"#;

#[test]
fn an_old_list_of_errors_may_shift_and_shrink_but_not_grow() {
    let policy = "pytest: false\ndisciplines: [{name: types, run: sh checker, junit: out.xml}]\n";
    let repo = library(&[
        (".preflight.yml", policy),
        ("checker", TYPE_CHECKER),
        ("errors", "a.py:1: error: No\na.py:2: error: Bad"),
    ]);

    for (branch, errors, code) in [
        ("shifts", "a.py:7: error: No\na.py:9: error: Bad", 0),
        ("shrinks", "a.py:1: error: Bad", 0),
        ("swaps", "a.py:1: error: No\na.py:2: error: Worse", 1),
        ("repeats", "a.py:1: error: No\na.py:2: error: No", 1),
    ] {
        repo.branch(branch, &[("errors", errors)]);
        repo.preflight(&["check", branch, "--siblings", "none"])
            .exits(code);
    }
}

#[test]
fn a_discipline_that_may_not_be_cached_is_run_every_time() {
    let outside = Folder::new();
    let policy = format!(
        "pytest: false\ndisciplines: [{{name: open, run: 'test ! -e \"{}/closed\"', cache: false}}]\n",
        outside.path.display()
    );
    let repo = with_change(&[(".preflight.yml", &policy)], &[HARMLESS]);
    repo.check(&[]).exits(0);

    outside.write(&[("closed", "")]);
    repo.check(&[]).refuses("open fails on the base too");
}
