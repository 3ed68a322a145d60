//! Derives the JSON schemas in docs/schema from the types, and checks that they are current.
//!
//! After a deliberate change, run the tests with `INSTA_UPDATE=always`, as for the snapshots.

use std::fs;
use std::path::PathBuf;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::commands::land::report::{LandReport, NothingLanded};
use crate::commands::overview::report::Overview;
use crate::doctor::diagnosis::Diagnosis;
use crate::gate::plan::PlanReport;
use crate::gate::report::Report;
use crate::gate::unjudged::Unjudged;
use crate::gate::wave_report::WaveReport;
use crate::init::report::InitReport;
use crate::modes::dream::present::NotDue;
use crate::modes::dream::report::Snapshot;
use crate::modes::research;
use crate::modes::sweep::report::Sweep;
use crate::policy::Policy;
use crate::render::output::to_json;

/// The report, the plan that `--plan` prints, or the reason why there is no verdict.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum GateOutput<T> {
    Report(T),
    Plan(Box<PlanReport>),
    NoVerdict(Box<Unjudged>),
}

/// The report, or the reason why nothing landed.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum LandOutput {
    Report(Box<LandReport>),
    NothingLanded(NothingLanded),
}

/// The snapshot, or word that none is due.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum DreamOutput {
    Snapshot(Box<Snapshot>),
    NotDue(NotDue),
}

fn assert_current<T: JsonSchema>(name: &str, title: &str, settings: SchemaSettings) {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".to_owned(), title.into());
    let derived = to_json(&schema).unwrap();

    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("docs/schema");
    let file = folder.join(format!("{name}.schema.json"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        fs::create_dir_all(folder).unwrap();
        fs::write(&file, &derived).unwrap();
    }

    assert!(
        fs::read_to_string(&file).is_ok_and(|stored| stored == derived),
        "{} is out of date: run the tests with INSTA_UPDATE=always",
        file.display()
    );
}

fn assert_report_is_current<T: JsonSchema>(command: &str) {
    let title = format!("The JSON report of preflight {command}");
    let settings = SchemaSettings::draft07().for_serialize();

    assert_current::<T>(&command.replace(' ', "-"), &title, settings);
}

#[test]
fn the_schema_of_the_policy_is_current() {
    let settings = SchemaSettings::draft07().for_deserialize();

    assert_current::<Policy>("policy", ".preflight.yml", settings);
}

#[test]
fn the_schemas_of_the_reports_are_current() {
    assert_report_is_current::<GateOutput<Report>>("check");
    assert_report_is_current::<GateOutput<WaveReport>>("wave");
    assert_report_is_current::<LandOutput>("land");
    assert_report_is_current::<Overview>("status");
    assert_report_is_current::<Diagnosis>("doctor");
    assert_report_is_current::<InitReport>("init");

    assert_report_is_current::<Sweep>("sweep");
    assert_report_is_current::<DreamOutput>("dream");
    assert_report_is_current::<research::plan::PlanReport>("research plan");
    assert_report_is_current::<research::judge::Review>("research judge");
    assert_report_is_current::<research::run::RunReport>("research run");
}
