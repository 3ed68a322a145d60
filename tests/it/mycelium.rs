//! `preflight mycelium`.

use serde_json::{Value, json};

use crate::support::{BINARY, Folder, Ran, as_people_save};

const STATE: &str = "forestry-state.json";
const BANK: &str = "docs/SUSPECT_ARCHIVE.md";

fn forest(state: &str) -> Folder {
    let repo = Folder::new().init();
    repo.write(&[(STATE, state)]);
    repo
}

#[track_caller]
fn act(repo: &Folder, args: &[&str]) -> Ran {
    repo.preflight(&[&["mycelium"], args].concat()).exits(0)
}

fn state(repo: &Folder) -> Value {
    act(repo, &["--json"]).json()
}

#[test]
fn the_status_has_its_fixed_form() {
    let saved = json!({
        "last_updated": "2026-03-01T10:00:00Z", "last_canopy_run": "2026-02-27T09:00:00Z", "session_count": 16, "growth_sessions": 15,
        "maintenance_sessions": 1, "current_season": "fire", "fire_scheduled": true, "suspects": ["a", "b"], "notes": "Mind\nthe gap",
    });
    let expected = "🍄 Mycelium — 2026-03-01T10:00:00Z\n\nSeason: fire (16 sessions)\n  Growth: 15 | Maintenance: 1 | Fire: 0\n\nLast runs:\n  /canopy: 2026-02-27\n  /deadwood: never\n  /coppice: never\n\n\
                    Root bank: 2 SUSPECT items\n⚠️ Fire season due — 15 growth sessions without /deadwood\n\nNotes: Mind the gap\n";
    assert_eq!(
        forest(&saved.to_string())
            .preflight(&["mycelium", "--fail-on", "fire"])
            .exits(1)
            .out,
        expected
    );
}

#[test]
fn a_scheduled_fire_comes_at_its_session_and_a_fire_session_clears_it() {
    let repo = Folder::new();
    repo.preflight(&["mycelium"])
        .refuses("no forestry-state.json");
    act(&repo, &["--init"]).says("canopy");
    act(&repo, &["--schedule-fire", "2"]);
    act(&repo, &["--update", "growth"])
        .says("🍄 Updated: session 1 (growth)\nSeason: unknown → growth");
    act(&repo, &["--update", "Mixed"])
        .says("growth → fire")
        .says("Fire season due");
    act(&repo, &["--update", "fire"]).says("fire → balanced");
    act(&repo, &["--schedule-fire"]).says("balanced → fire");
    repo.preflight(&["mycelium", "--init"])
        .refuses("exists already")
        .says("3 sessions");
    act(&repo, &["--init", "--force"]);
    assert_eq!(state(&repo)["session_count"], 0);
}

#[test]
fn auto_infers_the_type_and_says_why() {
    let many_lines = "line\n".repeat(80);
    for (subject, content, kind) in [
        ("feat: more", "a\n", "growth"),
        ("Fix the typo", "a\n", "maintenance"),
        ("tidy", "", "fire"),
    ] {
        let repo = Folder::new().init();
        repo.days_ago(9.0).commit(&[("code.txt", &many_lines)]);
        repo.write(&[(
            "code.txt",
            &if content.is_empty() {
                String::new()
            } else {
                many_lines.clone() + content
            },
        )])
        .git(&["commit", "-qam", subject]);
        act(repo.write(&[(STATE, "{}")]), &["--update", "auto"])
            .says(&format!("({kind})"))
            .says("from 1 commit");
    }
    act(&forest("{}"), &["--update", "auto"])
        .says("(mixed)")
        .says("no commit");
}

#[test]
fn committing_the_files_of_init_is_not_growth() {
    let repo = Folder::new().init();
    act(&repo, &["--init"]);
    repo.git(&["add", STATE, BANK]);
    repo.git(&["commit", "-qm", "Add the record"]);

    act(&repo, &["--update", "auto"]).says("no commit");
}

#[test]
fn revivals_need_every_checkable_condition() {
    let suspect =
        |name: &str, conditions: Value| json!({"name": name, "revival_conditions": conditions});
    let check = |key: &str, op: &str, value: Value| json!({"key": key, "op": op, "value": value});
    let suspects = [
        suspect(
            "ready",
            json!([check("session_count", "gte", json!(5)), check("flags.beta", "eq", json!(true)), {"key": "flags", "op": "exists"}]),
        ),
        suspect(
            "early",
            json!([check("session_count", "lte", json!(5)), {"key": "last_canopy_run", "op": "exists"}]),
        ),
        suspect("worded", json!("when asked")),
        json!("bare"),
    ];
    let repo = forest(
        &json!({"session_count": 5, "last_canopy_run": null, "flags": {"beta": true}, "suspects": suspects})
            .to_string(),
    );
    let expected = [
        "Ready for revival:",
        "  ready (age unknown)",
        "    holds: session_count gte 5",
        "    holds: flags.beta eq true",
        "    holds: flags exists",
        "Waiting:",
        "  early (age unknown)",
        "    holds: session_count lte 5",
        "    does not hold: last_canopy_run exists",
        "  worded (age unknown)",
        "    for you to judge: when asked",
        "  bare (age unknown)",
        "    no revival conditions are written down\n",
    ]
    .join("\n");
    assert_eq!(act(&repo, &["--revivals"]).out, expected);
}

#[test]
fn what_a_person_wrote_survives_an_update() {
    let repo = forest(
        r#"{"ratio": 1.10, "id": 123456789012345678901234567890, "Session_Count": "4", "naïve": {"z": 1e3, "a": "\u00e9"}}"#,
    );
    act(&repo, &["--update", "mixed"]);
    let start = "{\n  \"ratio\": 1.10,\n  \"id\": 123456789012345678901234567890,\n  \"Session_Count\": 5,\n  \"naïve\": {\n    \"z\": 1e3,\n    \"a\": \"é\"\n  },\n";
    assert!(repo.read(STATE).starts_with(start), "{}", repo.read(STATE));
    for (damaged, cause) in [
        (r#"{"notes": "a", "notes": "b"}"#, "appears twice"),
        (r#"{"session_count": -1}"#, "not a count"),
        (r#"{"suspects": "a"}"#, "not a list"),
        (&"[".repeat(9999), "damaged"),
    ] {
        repo.write(&[(STATE, damaged)])
            .preflight(&["mycelium", "--update", "mixed"])
            .refuses(cause);
        assert_eq!(repo.read(STATE), damaged);
    }
}

#[test]
fn both_files_read_the_same_however_they_were_saved() {
    let bank = "# Bank\n\n## `pkg/__init__.py` + é.py\n\n* **REVIVAL CONDITIONS:** one that\n  goes on\n  - two\n\n- **Archived**: 2026-02-18\n";
    for (saved_state, saved_bank) in as_people_save("{\n\"suspects\": []\n}\n")
        .into_iter()
        .zip(as_people_save(bank))
    {
        let repo = forest("");
        repo.write_bytes(STATE, &saved_state);
        repo.write_bytes(BANK, &saved_bank);
        act(&repo, &["--suspect-add", "é.py"])
            .says("SUSPECT archived: pkg/__init__.py + é.py. 1 item in root bank.");
        assert_eq!(
            state(&repo)["suspects"][0]["revival_conditions"],
            json!(["one that goes on", "two"])
        );
        act(&repo, &["--suspect-promote", "pkg/__init__.py + é.py"]).says("0 items remaining");
        act(&repo, &["--suspect-add"]).says("Nothing new");
        let now = std::fs::read(repo.path.join(BANK)).unwrap();
        assert_eq!(
            (&now[..8], &now[now.len() - 40..]),
            (&saved_bank[..8], &saved_bank[saved_bank.len() - 40..])
        );
    }
}

#[test]
fn a_race_loses_no_update_and_leaves_no_file() {
    let repo = forest("{}");
    let racing: Vec<_> = (0..20)
        .map(|_| {
            repo.command(BINARY, &["mycelium", "--update", "mixed"])
                .spawn()
                .unwrap()
        })
        .collect();
    racing
        .into_iter()
        .for_each(|mut update| assert!(update.wait().unwrap().success()));
    assert_eq!(
        (
            state(&repo)["session_count"].clone(),
            repo.git(&["status", "--porcelain"])
        ),
        (json!(20), format!("?? {STATE}"))
    );
}

#[test]
fn numbers_are_shown_as_written_and_a_fresh_start_keeps_the_line_endings() {
    let repo = forest(
        "{\"load\": 2,\r\n\"suspects\": [{\"name\": \"a\", \"revival_conditions\": [{\"key\": \"load\", \"op\": \"gte\", \"value\": 1.50}]}]}\r\n",
    );
    act(&repo, &["--revivals"]).says("holds: load gte 1.50\n");
    act(&repo, &["--init", "--force"]);
    assert!(repo.read(STATE).starts_with("{\r\n"));
}

#[test]
fn revivals_take_from_the_root_bank_what_the_state_leaves_out() {
    let archived = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(40 * 24);
    let bank = format!(
        "## a.py + b.py\n- **Revival conditions**: it rains\n- **Archived**: {} (a sweep)\n",
        archived.strftime("%Y-%m-%d")
    );
    let repo = forest(r#"{"suspects": ["a.py", {"name": "b.py", "revival_conditions": "never"}]}"#);

    act(repo.write(&[(BANK, &bank)]), &["--revivals"])
        .says("a.py (archived 40 days ago)\n    for you to judge: it rains")
        .says("b.py (archived 40 days ago)\n    for you to judge: never");

    // This strikes the heading that the two share.
    act(&repo, &["--suspect-retire", "b.py"]);
    act(&repo, &["--revivals"]).says("for you to judge: it rains");
}

#[test]
fn a_retired_suspect_is_marked_and_does_not_come_back() {
    let repo = forest(r#"{"suspects": ["a.py", "b.py"]}"#);
    repo.write(&[(BANK, "## a.py\n- **Archived**: 2026-02-18\n")]);

    act(&repo, &["--suspect-retire", "a.py"]).says("a.py retired. 1 item remaining");
    act(&repo, &["--suspect-add"]).says("Nothing new");

    assert!(repo.read(BANK).starts_with("## ~~a.py~~ → RETIRED 2"));
    assert_eq!(state(&repo)["suspects"], json!(["b.py"]));
    assert!(state(&repo)["last_coppice_run"].is_string());
    repo.preflight(&["mycelium", "--suspect-retire", "a.py"])
        .refuses("not among the suspects");
}

#[test]
fn auto_counts_each_commit_once_whatever_is_recorded_between() {
    let repo = Folder::new().init();
    repo.days_ago(3.0).commit(&[("add.txt", "a\n")]);
    let unknown_commit = "1".repeat(40);
    let saved = json!({"last_updated": "2020-01-01", "last_counted_commit": unknown_commit});
    repo.write(&[(STATE, &saved.to_string())]);

    act(&repo, &["--ran", "canopy"]);
    act(&repo, &["--schedule-fire", "9"]);
    act(&repo, &["--update", "auto"]).says("(growth)");

    // This commit is dated after every update, so only its id shows that it was counted.
    repo.with("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
        .commit(&[("fix.txt", "b\n")]);
    act(&repo, &["--update", "auto"]).says("(maintenance)");
    act(&repo, &["--update", "auto"]).says("no commit");
}
