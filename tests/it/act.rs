//! The real action.yml and example workflows under `act`. ci/act-trial runs these without a network.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::hub::{Hub, TOKEN};
use crate::support::library::*;
use crate::support::{BINARY, Ran};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// As the workflow that `init` writes names it.
const PINNED_SETUP_PYTHON: &str = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97";

/// An example workflow, with the binary given and the install step left out.
fn example(name: &str) -> String {
    let text = std::fs::read_to_string(Path::new(PROJECT).join("ci/examples").join(name)).unwrap();
    let text = text
        .replace("@v0.1.0\n        with:\n", "@v0.1.0\n")
        .replace(
            "@v0.1.0\n",
            &format!("@v0.1.0\n        with:\n          binary: {BINARY}\n"),
        );
    text.replace("pip install -e . pytest", "'true'")
}

fn act(hub: &Hub, event_name: &str, event: &Value, workflow: &str) -> Ran {
    let interfaces = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        interfaces.lines().count() <= 1,
        "act must run in a network namespace without routes: use ci/act-trial"
    );
    let (scratch, action) = (hub.repo.beside("act"), hub.repo.beside("action"));
    for file in ["action.yml", "ci/action-binary", "ci/action-run"] {
        action.at("ci");
        std::fs::copy(Path::new(PROJECT).join(file), action.path.join(file)).unwrap();
    }
    scratch.write(&[
        ("workflow.yml", workflow),
        ("event.json", &event.to_string()),
    ]);
    let stand_in = |name: &str| format!("{PROJECT}/ci/act/{name}");
    let repositories = [
        ("OWNER/preflight@v0.1.0", action.name().to_owned()),
        ("actions/setup-python@v7", stand_in("nothing")),
        (PINNED_SETUP_PYTHON, stand_in("nothing")),
        ("actions/cache@v6", stand_in("cache")),
        ("actions/upload-artifact@v7", stand_in("upload")),
        ("actions/download-artifact@v7", stand_in("download")),
    ];
    let variables = [
        ("GITHUB_REPOSITORY", "acme/lending".into()),
        ("GITHUB_API_URL", format!("{}/api/v3", hub.address)),
        ("GITHUB_SERVER_URL", hub.address.clone()),
        ("ARTIFACTS", scratch.at("artifacts").name().into()),
    ];
    let fixed = "--json -P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server --cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1 --container-daemon-socket -";
    let mut args: Vec<String> = [event_name]
        .into_iter()
        .chain(fixed.split(' '))
        .map(str::to_owned)
        .collect();
    args.extend(
        [
            ("workflows", "workflow.yml"),
            ("eventpath", "event.json"),
            ("action-cache-path", "cache"),
        ]
        .map(|(flag, file)| format!("--{flag}={}/{file}", scratch.name())),
    );
    args.push(format!("--secret=GITHUB_TOKEN={TOKEN}"));
    args.extend(repositories.map(|(name, path)| format!("--local-repository={name}={path}")));
    args.extend(variables.map(|(name, value): (&str, String)| format!("--env={name}={value}")));
    hub.repo
        .without("GITHUB_TOKEN")
        .with("ACT_DISABLE_VERSION_CHECK", "1")
        .run("act", &args.iter().map(String::as_str).collect::<Vec<_>>())
}

fn summary(ran: &Ran) -> String {
    let records = ran
        .out
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    records
        .filter(|record| record["command"] == "summary")
        .map(|record| record["content"].as_str().unwrap().to_owned())
        .collect()
}

const SHOW_OUTPUTS: &str = r#"        id: preflight
      - if: always()
        run: |
          echo "outputs: ${{ steps.preflight.outputs.verdict }} ${{ steps.preflight.outputs.blocked }}"
          test -s "${{ steps.preflight.outputs.report }}" && grep -c '<testsuite ' "${{ steps.preflight.outputs.junit }}" | sed 's/^/suites: /'
"#;

/// The workflow up to the end of its first job, whose last step must be the Action.
fn showing_outputs(workflow: &str) -> String {
    let first_job = workflow.split("\n  # The refresh").next().unwrap();
    format!("{first_job}{SHOW_OUTPUTS}")
}

#[test]
#[ignore = "run by ci/act-trial"]
fn a_green_and_a_blocked_pull_request() {
    let (hub, workflow) = (
        Hub::new(library(&[])),
        showing_outputs(&example("gate.yml")),
    );
    hub.open(&[LONGER_LOANS]);
    let green = act(&hub, "pull_request", &hub.pull_event(1), &workflow)
        .exits(0)
        .says("outputs: green false")
        .says("suites: 1")
        .says("cache saved");
    assert!(summary(&green).contains("(`green`)"));
    hub.make_fork(hub.open(&[ADD_NOTICE]), "MEMBER");
    let blocked = act(&hub, "pull_request", &hub.pull_event(1), &workflow)
        .exits(1)
        .says("outputs: cross_wave_interaction true");
    assert!(summary(&blocked).contains(NOTICE) && !blocked.out.contains("cache saved"));
    assert_eq!(hub.states(1), ["pending", "success", "pending", "failure"]);
}

#[test]
#[ignore = "run by ci/act-trial"]
fn the_workflow_that_init_writes() {
    let mut hub = Hub::new(library(&[("requirements.txt", "")]));
    let programs = hub.repo.beside("programs");
    programs.script("pip", "echo \"pip was asked: $*\"");
    hub.repo = hub.repo.with_on_path(&programs.path);

    let proposal = hub.repo.preflight(&["init", "--json"]).exits(0).json();
    let mut workflow = String::new();
    for line in proposal["parts"][0]["content"].as_str().unwrap().lines() {
        workflow += &format!("{line}\n");
        if line.contains("OWNER/preflight@") {
            workflow += &format!("        with:\n          binary: {BINARY}\n");
        }
    }

    hub.open(&[LONGER_LOANS]);
    act(&hub, "pull_request", &hub.pull_event(1), &workflow)
        .exits(0)
        .says("pip was asked: install -r requirements.txt pytest");
    assert_eq!(hub.states(1), ["pending", "success"]);
}

#[test]
#[ignore = "run by ci/act-trial"]
fn shards_with_a_job_that_publishes() {
    let hub = Hub::new(library(&[]));
    [LONGER_LOANS, ADD_NOTICE, HARMLESS]
        .into_iter()
        .for_each(|change| _ = hub.open(&[change]));
    let ran = act(
        &hub,
        "push",
        &json!({"ref": "refs/heads/main"}),
        &example("sharded.yml"),
    )
    .exits(0);
    assert!(summary(&ran).contains("2 of 3 changes"));
    assert_eq!(
        [1, 2, 3].map(|number| hub.states(number).concat()),
        ["failure", "failure", "success"]
    );
}

#[test]
#[ignore = "run by ci/act-trial"]
fn the_modes_that_only_report() {
    let hub = Hub::new(library(&[
        ("AGENTS.md", "[x](gone.md)"),
        ("forestry-state.json", "{}"),
    ]));
    hub.repo
        .beside("home/bonfire")
        .write(&[("idea/CHARTER.md", "")]);
    for (mode, event, code, outputs, words) in [
        (
            "dream",
            "pull_request",
            1,
            "outputs: failed true",
            "gone.md",
        ),
        (
            "mycelium",
            "workflow_dispatch",
            0,
            "outputs: passed false",
            "Season",
        ),
        (
            "sweep",
            "workflow_dispatch",
            0,
            "outputs: passed false",
            "idea",
        ),
    ] {
        let workflow = showing_outputs(&example(&format!("{mode}.yml")))
            .replace("runs-on: self-hosted", "runs-on: ubuntu-latest");
        assert!(
            summary(
                &act(&hub, event, &json!({}), &workflow)
                    .exits(code)
                    .says(outputs)
                    .says("suites: 1")
            )
            .contains(words)
        );
    }
}

#[test]
#[ignore = "run by ci/act-trial"]
fn a_forks_pull_request_is_judged_published_and_made_stale() {
    let hub = Hub::new(library(&[]));
    hub.make_fork(hub.open(&[HARMLESS]), "NONE");

    hub.state().is_read_only = true;
    let judged = act(
        &hub,
        "pull_request",
        &hub.pull_event(1),
        &example("forks-judge.yml"),
    )
    .exits(0);
    assert!(!judged.out.contains("cache saved") && hub.states(1).is_empty());

    hub.state().is_read_only = false;
    let run = json!({"workflow_run": {"id": 1, "conclusion": "success", "head_sha": hub.head(1)}});
    act(&hub, "workflow_run", &run, &example("forks-publish.yml")).exits(0);
    assert_eq!(hub.states(1), ["success"]);

    hub.land(&[LONGER_LOANS]);
    let push = json!({"ref": "refs/heads/main"});
    act(&hub, "push", &push, &example("forks-refresh.yml")).exits(0);
    assert_eq!(hub.states(1), ["success", "pending"]);
}

#[test]
#[ignore = "run by ci/act-trial"]
fn a_label_asks_for_a_refresh_and_judges_nothing() {
    let mut hub = Hub::new(library(&[]));
    let programs = hub.repo.beside("programs");
    programs.script("gh", "echo \"gh was asked: $*\"");
    hub.repo = hub.repo.with_on_path(&programs.path);

    let mut event = hub.pull_event(hub.open(&[HARMLESS]));
    event["action"] = json!("labeled");

    for workflow in ["gate.yml", "forks-refresh.yml"] {
        act(&hub, "pull_request", &event, &example(workflow))
            .exits(0)
            .says("gh was asked: workflow run preflight");
    }
    assert!(hub.states(1).is_empty());
}
