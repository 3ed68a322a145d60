//! `preflight research`, with scripted proposers.

use std::time::Duration;

use serde_json::json;

use crate::support::library::*;
use crate::support::{
    BINARY, Ending, Files, Folder, GONE, Ran, as_people_save, is_alive, kill, wait_until,
};

const PROGRAM: &str = "# Program: Cheaper\n\n## Goal\nLower the cost.\n\n## Metric\n```yaml\ncommand: sh measure.sh\ndirection: lower\ntarget: 1\n```\n\n## Guard\n```yaml\ncommand: test ! -e lending/broken\n```\n\n\
                       ## Config\n```yaml\nmax_iterations: 9\nscope_files:\n  - lending\n  - tests/*.py\n```\n\n## Notes\nBe brief.\n";

fn project(extra: Files) -> Folder {
    library(
        &[
            &[
                ("program.md", PROGRAM),
                ("measure.sh", "touch leftover; cat lending/cost"),
                ("lending/cost", "100\n"),
            ],
            extra,
        ]
        .concat(),
    )
}

fn cost(number: impl std::fmt::Display) -> String {
    format!("echo {number} > lending/cost")
}

fn queue(repo: &Folder, commands: &[String]) {
    let lines: String = commands
        .iter()
        .enumerate()
        .map(|(at, command)| {
            format!(
                "{}\n",
                json!({"hypothesis": format!("idea {at}"), "command": command})
            )
        })
        .collect();
    repo.write(&[("../ideas.jsonl", &lines)]);
}

fn run(repo: &Folder, args: &[&str]) -> Ran {
    repo.preflight(&[&["research", "run", "--json"], args].concat())
}

fn run_queue(repo: &Folder, commands: &[String], args: &[&str]) -> Ran {
    queue(repo, commands);
    run(repo, &[&["--hypothesis", "../ideas.jsonl"], args].concat()).exits(0)
}

fn statuses(ran: &Ran) -> String {
    ran.rows("iterations", &["status"])[1..].join(" ")
}

/// A proposer that keeps each brief, and knows it as `$brief` and its turn as `$turn`.
fn proposer(repo: &Folder, body: &str) -> String {
    let briefs = repo.beside("briefs");
    repo.script("../propose", &format!("brief=$(cat); turn=1; until mkdir '{0}'/$turn 2>/dev/null; do turn=$((turn + 1)); done\necho \"$brief\" > '{0}'/$turn/text\n{body}", briefs.name()));
    format!("'{}'", repo.outside("propose").display())
}

#[test]
fn the_queue_is_ordered_and_only_the_branch_changes() {
    let repo = project(&[]);
    repo.write(&[(
        "../half.patch",
        "--- a/lending/cost\r\n+++ b/lending/cost\r\n@@ -1 +1 @@\r\n-100\r\n+50",
    )]);
    let ideas = [
        json!({"hypothesis": "doubtful", "priority": 1, "confidence": 0.6, "command": cost(30)}),
        json!({"hypothesis": "never", "feasible": false, "command": cost(1)}),
        json!({"hypothesis": "second", "priority": 2, "command": format!("sh measure.sh; {}", cost(40))}),
        json!({"hypothesis": "first é", "priority": 1, "patch": "half.patch"}),
    ];
    for saved in as_people_save(&ideas.map(|idea| format!("{idea}\n")).concat()) {
        repo.write_bytes("../ideas.jsonl", &saved);
        let ran = run(
            &repo,
            &[
                "--hypothesis",
                "../ideas.jsonl",
                "--summary",
                "../summary.md",
            ],
        );
        assert_eq!(
            ran.rows("iterations", &["status", "description"])[1..],
            ["kept first é", "kept second", "kept doubtful"]
        );
        assert_eq!(
            repo.git(&[
                "diff",
                "--stat",
                "main",
                ran.json()["branch"].as_str().unwrap()
            ])
            .lines()
            .count(),
            2
        );
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert!(
        repo.read("../summary.md")
            .contains("line [100, 50, 40, 30]")
    );
}

#[test]
fn a_failed_guard_is_reworked_twice_at_most() {
    let repo = project(&[]);
    let body = format!(
        "case $turn in 1) {}; touch lending/broken;; 2) rm lending/broken;; 3|4|5) echo $turn > lending/broken; {};; esac; echo Turn $turn",
        cost(50),
        cost(20)
    );
    let ran = run(&repo, &["--proposer", &proposer(&repo, &body)]);
    assert_eq!(
        (statuses(&ran).as_str(), &ran.json()["best_metric"]),
        ("kept reverted no-op no-op no-op no-op", &json!(50.0))
    );
    assert!(
        repo.read("../briefs/2/text").contains("Rework")
            && repo.read("../briefs/5/text").contains("Rework")
            && !repo.read("../briefs/6/text").contains("Rework")
    );
}

#[test]
fn noise_and_one_lucky_reading_are_no_gain() {
    let repo = project(&[]);
    let readings = repo.outside("readings");
    repo.commit(&[(
        "measure.sh",
        &format!(
            "head -1 '{0}'; tail -n +2 '{0}' > rest; mv rest '{0}'",
            readings.display()
        ),
    )]);
    std::fs::write(readings, "98\n104\n100\n95\n60\n99\n80\n82\n").unwrap();
    let ran = run_queue(&repo, &[cost(1), cost(2), cost(3)], &[]);
    assert_eq!(
        ran.rows("iterations", &["status", "metric"]),
        [
            "baseline 100.0",
            "reverted 95.0",
            "reverted 99.0",
            "kept 82.0"
        ]
    );
}

#[test]
fn gaming_the_metric_is_reverted() {
    let repo = project(&[("lending/measure.sh", "cat lending/cost")]);
    let skip = "printf 'import pytest\\npytestmark = pytest.mark.skip\\n' > tests/skip; cat tests/test_loans.py >> tests/skip; mv tests/skip tests/test_loans.py";
    let games = [
        "echo 'def test_due(): pass' > tests/test_loans.py",
        skip,
        "echo echo 5 > lending/measure.sh",
        "mv tests/test_loans.py tests/test_moved.py",
    ];
    let ran = run_queue(
        &repo,
        &games.map(|game| format!("{game}; {}", cost(5))),
        &["--metric-cmd", "sh lending/measure.sh"],
    );
    assert_eq!(statuses(&ran), "reverted reverted reverted kept");
    ran.says(&format!("removes or skips {FINE}"))
        .says("edits the metric's script");
}

#[test]
fn a_proposer_that_hangs_or_crashes_costs_one_iteration() {
    let repo = project(&[(
        "measure.sh",
        "test ! -e lending/slow || sleep 99; cat lending/cost",
    )]);
    let body = format!(
        "case $turn in 1) sleep 99 & echo $! > '{}'; wait;; 2) kill -9 $$;; 3) touch lending/slow;; 4) rm lending/cost;; *) {};; esac",
        repo.outside("pid").display(),
        cost(1)
    );
    let ran = run(
        &repo,
        &[
            "--proposer",
            &proposer(&repo, &body),
            "--timeout",
            "2",
            "--proposer-timeout",
            "2",
        ],
    );
    assert_eq!(statuses(&ran), "timeout failed timeout failed kept");
    assert!(!is_alive(&repo.read("../pid")));
}

#[test]
fn an_editable_install_is_measured_on_the_changed_code() {
    let program = PROGRAM
        .replace("  - lending", "  - src")
        .replace("lower\ntarget: 1", "higher");
    let repo = crate::environments::installed(
        "setuptools.build_meta",
        "src",
        &["-e", "."],
        &[("program.md", &program)],
    );
    let metric = "cd / && python -c 'from stock import level; print(level.COUNT)'";
    assert_eq!(
        run_queue(
            &repo,
            &["echo 'COUNT = 7' > src/stock/level.py".into()],
            &["--metric-cmd", metric]
        )
        .json()["best_metric"],
        7.0
    );
}

fn sweep(repo: &Folder, args: &[&str]) -> Ran {
    repo.preflight(
        &[
            &[
                "research",
                "sweep",
                "cheaper",
                "code",
                "--out",
                "plan.md",
                "--json",
                "--metric-cmd",
                "cat lending/cost.py",
                "--direction",
                "lower",
                "--guard-cmd",
                "true",
            ],
            args,
        ]
        .concat(),
    )
}

#[test]
fn roles_give_hypotheses_and_the_journal_reaches_later_briefs() {
    let repo = library(&[("lending/cost.py", "100")]);
    let body = r#"case $brief in
        *"a researcher"*) echo 'Here you go:'; echo '{"hypothesis": "from papers", "priority": 2}';;
        *"an architect"*) echo '{"hypothesis": "from structure", "priority": 1}';;
        *"hypothesis: from structure"*) echo 200 > lending/cost.py;;
        *"hypothesis: from papers"*) echo 90 > lending/cost.py;;
    esac"#;
    let ran = sweep(
        &repo,
        &[
            "--researcher",
            "--architect",
            "--journal",
            "--proposer",
            &proposer(&repo, body),
        ],
    )
    .exits(0);
    assert_eq!(
        ran.rows("iterations", &["status", "description"])[1..3],
        ["reverted from structure", "kept from papers"]
    );
    assert!(
        [
            "agent_strategy: arch",
            "from papers",
            "--researcher --architect --journal"
        ]
        .iter()
        .all(|words| repo.read("plan.md").contains(words))
    );
    assert!(
        repo.read("../briefs/4/text")
            .contains("reverted: from structure\n  no better than 100")
    );
}

#[test]
fn a_team_is_asked_at_once_and_the_smallest_change_goes_first() {
    let repo = project(&[]);
    let body = format!(
        r#"case $brief in *"one of a team"*) until [ -d '{}/3' ]; do sleep 0.05; done; echo "{{\"hypothesis\": \"$((9 - turn)) lines\", \"lines\": $((9 - turn))}}";; esac"#,
        repo.outside("briefs").display()
    );
    assert_eq!(
        run(&repo, &["--team", "--proposer", &proposer(&repo, &body)])
            .rows("iterations", &["description"])[1..4],
        ["6 lines", "7 lines", "8 lines"]
    );
}

#[test]
fn codex_gets_a_turn_until_it_twice_has_nothing() {
    let repo = project(&[]);
    queue(&repo, &[cost(90)]);
    repo.with(
        "PATH",
        repo.run("sh", &["-c", "dirname \"$(command -v git)\""])
            .out
            .trim(),
    )
    .preflight(&["research", "run", "--codex", "--proposer", "true"])
    .refuses("codex");
    repo.commit(&[(
        ".preflight.yml",
        &format!(
            "research: {{codex: \"{}\"}}",
            proposer(&repo, &format!("[ $turn != 1 ] || {}", cost(85)))
        ),
    )]);
    let ran = run_queue(&repo, &[90, 80, 70, 60].map(cost), &["--codex"]);
    let expected = [
        "hypothesis kept",
        "codex kept",
        "hypothesis kept",
        "codex no-op",
        "hypothesis kept",
        "codex no-op",
        "hypothesis kept",
    ];
    assert_eq!(ran.rows("iterations", &["source", "status"])[1..], expected);
}

#[test]
fn small_gains_get_a_warning() {
    run_queue(
        &project(&[]),
        &[99.8, 99.6, 99.4, 99.2, 99.0].map(cost),
        &[],
    )
    .says("five gains in a row were under 0.5%");
}

#[test]
fn docker_and_colab_get_their_command_lines() {
    let repo = project(&[]);
    let record = format!(
        "printf '%s\\n' \"$@\" >> '{}'; for last; do :; done; sh -c \"$last\"",
        repo.outside("calls").display()
    );
    repo.script("../bin/docker", &record);
    repo.commit(&[(
        ".preflight.yml",
        &format!(
            "research: {{image: 'lab:1', colab: \"'{}' --quiet\"}}",
            repo.script("../bin/remote", &record)
        ),
    )]);
    let repo = repo.with(
        "PATH",
        format!("{}:{}", repo.outside("bin").display(), repo.env["PATH"]),
    );
    let deletes_a_test = format!("{}; rm tests/test_loans.py", cost(2));
    assert_eq!(
        statuses(&run_queue(
            &repo,
            &[cost(5), deletes_a_test],
            &["--compute=docker"]
        )),
        "kept reverted"
    );
    assert!(
        [
            "--network\nnone\n",
            ":/work:ro\n",
            "lab:1\nsh\n-c\nsh measure.sh\n"
        ]
        .iter()
        .all(|words| repo.read("../calls").contains(words))
    );
    assert_eq!(
        statuses(&run_queue(&repo, &[cost(5)], &["--colab=l4"])),
        "kept"
    );
    assert!(
        repo.read("../calls")
            .ends_with("--quiet\nL4\ntest ! -e lending/broken\n")
    );
}

#[test]
fn a_malformed_line_is_named_before_anything_runs() {
    let repo = project(&[("measure.sh", "touch \"$HOME/ran\"; echo 1")]);
    for (line, cause) in [
        ("{oops", "not JSON"),
        (r#"{"hypothesis": "a", "priority": "high"}"#, "`priority`"),
        (r#"{"hypothesis": "a"}"#, "no `patch`"),
        (r#"{"hypothesis": "a", "patch": "gone"}"#, "gone"),
    ] {
        repo.write(&[(
            "../ideas.jsonl",
            &format!("{{\"hypothesis\": \"fine\", \"command\": \"true\"}}\n\n{line}\n"),
        )]);
        run(&repo, &["--hypothesis", "../ideas.jsonl"])
            .refuses("ideas.jsonl, line 3")
            .says(cause);
    }
    for (old, new, line) in [
        ("direction: lower", "direction lower", "line 9"),
        ("iterations: 9", "iterations: many", "line 20"),
        ("target: 1", "target: 1\ntarget: 2", "line 11"),
    ] {
        repo.write(&[("../bad.md", &PROGRAM.replace(old, new))]);
        run(&repo, &["../bad.md", "--proposer", "true"]).refuses(line);
    }
    run(&repo, &[]).refuses("no source of changes");
    run(&repo, &["--resume"]).refuses("no unfinished run");
    std::os::unix::fs::symlink(repo.outside("home"), repo.path.join("link")).unwrap();
    repo.preflight(&["research", "plan", "coverage", "--out", "link/plan.md"])
        .refuses("outside the project");
    run(repo.write(&[BREAK_FINE]), &["--proposer", "true"]).refuses("uncommitted");
    assert!(!repo.has("../home/ran") && !repo.has(".experiments"));
}

#[test]
fn a_program_reads_the_same_however_it_was_saved() {
    let repo = project(&[]);
    for saved in as_people_save(
        &PROGRAM
            .replace("## Metric", "## METRIC")
            .replace("direction: lower", "Direction: Lower")
            .replace("tests/*.py", "**/*.py # all"),
    ) {
        repo.write_bytes("../saved.md", &saved);
        let ran = repo
            .preflight(&["research", "judge", "../saved.md", "--json"])
            .exits(0);
        assert_eq!(
            (ran.rows("findings", &["id"]).len(), &ran.json()["metric"]),
            (0, &json!(100.0)),
            "{ran:?}"
        );
    }
}

/// The state of the only run in this repository.
fn saved_state(repo: &Folder) -> serde_json::Value {
    let files = repo.at(".experiments").snapshot();
    let path = files.keys().find(|path| path.ends_with("state.json"));

    serde_json::from_slice(&files[path.unwrap()]).unwrap()
}

#[test]
fn a_run_that_is_killed_at_any_point_resumes_with_nothing_lost_or_repeated() {
    let repo = project(&[]);

    // The run cannot finish while the file `hold` exists, so the first kills are sure to hit it.
    repo.write(&[("../hold", "")]);
    let mut commands = [90, 95, 80, 85, 70, 75, 60, 65].map(cost);
    commands[7] = format!(
        "if [ -e '{}' ]; then exec sleep 99; fi; {}",
        repo.outside("hold").display(),
        commands[7]
    );
    queue(&repo, &commands);

    let start = ["research", "run", "--hypothesis", "../ideas.jsonl"];
    let first = repo.command(BINARY, &start).spawn().unwrap();
    wait_until(|| !repo.git(&["branch", "--list", "research/*"]).is_empty());
    assert_eq!(kill(first), Ending::Killed);

    // Each attempt may last a little longer than the one before, so that the run ends at some point.
    let mut rng = fastrand::Rng::with_seed(7);
    let mut longest_delay = 10;
    let mut resume_and_kill = || {
        let resume = ["research", "run", "--resume"];
        let resumed = repo.command(BINARY, &resume).spawn().unwrap();

        longest_delay += 10;
        std::thread::sleep(Duration::from_millis(rng.u64(..longest_delay)));
        kill(resumed)
    };

    for _ in 0..15 {
        assert_eq!(resume_and_kill(), Ending::Killed);
    }

    repo.write(&[("../hold", GONE)]);
    while saved_state(&repo)["ended"].is_null() {
        if resume_and_kill() == Ending::AlreadyFinished {
            assert!(!saved_state(&repo)["ended"].is_null());
        }
    }

    let state = saved_state(&repo);
    let steps: Vec<_> = state["iterations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| format!("{} {}", step["metric"], step["status"].as_str().unwrap()))
        .collect();
    assert_eq!(
        steps.join(", "),
        "100.0 baseline, 90.0 kept, 95.0 reverted, 80.0 kept, 85.0 reverted, 70.0 kept, 75.0 reverted, 60.0 kept, 65.0 reverted"
    );
    let id = state["run_id"].as_str().unwrap();
    assert_eq!(
        repo.git(&["log", "--format=%s", &format!("main..research/{id}")]),
        "idea 6\nidea 4\nidea 2\nidea 0"
    );
    assert_eq!(
        repo.read(format!(".experiments/state/{id}/experiments.jsonl"))
            .lines()
            .count(),
        9
    );
}

#[test]
fn what_the_metric_writes_is_no_part_of_a_change() {
    let repo = project(&[("results.txt", "old\n")]);
    repo.commit(&[(
        "measure.sh",
        "touch run-$$.log; tee results.txt < lending/cost",
    )]);
    let ran = run_queue(&repo, &[format!("{}; sh measure.sh", cost(50))], &[]);
    assert_eq!(
        repo.git(&[
            "diff",
            "--name-only",
            "main",
            ran.json()["branch"].as_str().unwrap()
        ]),
        "lending/cost"
    );
}

#[test]
fn a_flag_of_another_step_is_refused() {
    let repo = project(&[]);
    repo.preflight(&["research", "judge", "--out", "other.md"])
        .refuses("--out");
    repo.preflight(&["research", "plan", "faster", "--resume"])
        .refuses("--resume");
}
