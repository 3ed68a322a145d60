//! Pins how the gate's reports look in each format. The inputs are reports that release 0.1.0 saved.
//!
//! After a deliberate change, run the tests with `INSTA_UPDATE=always` and read the difference.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::report::Report;
use super::unjudged::Unjudged;
use super::wave_report::WaveReport;
use crate::render::output::{Presentable, failure_document, to_json};
use crate::render::{Document, junit, markdown, terminal};

fn load<T: DeserializeOwned>(name: &str) -> T {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/reports");
    let json = std::fs::read_to_string(folder.join(format!("{name}.json"))).unwrap();

    serde_json::from_str(&json).unwrap()
}

fn pin(name: &str, rendered: &str) {
    insta::with_settings!({
        snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/reports"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, rendered);
    });
}

fn pin_text_and_json(name: &str, document: &Document, report: &impl Serialize) {
    pin(&format!("{name}.txt"), &terminal::plain(document));

    let summary = markdown::render(document, markdown::SUMMARY_LIMIT);
    pin(&format!("{name}.md"), &summary);

    pin(&format!("{name}.json"), &to_json(report).unwrap());
}

fn pin_every_format(name: &str, suite_name: &str, report: &impl Presentable) {
    pin_text_and_json(name, &report.document(), report);

    let xml = String::from_utf8(junit::render(suite_name, report.cases()).unwrap()).unwrap();
    pin(&format!("{name}.xml"), &without_timestamp(&xml));
}

fn without_timestamp(xml: &str) -> String {
    let timestamp = regex::Regex::new(r#"timestamp="[^"]*""#).unwrap();

    timestamp.replace_all(xml, r#"timestamp="…""#).into_owned()
}

fn pin_check(name: &str) {
    let report: Report = load(name);

    pin_every_format(name, "preflight check", &report);
}

#[test]
fn green() {
    pin_check("green");
}

#[test]
fn green_with_a_flaky_test_a_siblings_bug_a_silenced_test_and_notes() {
    pin_check("green_with_excuses");
}

#[test]
fn pre_existing_debt() {
    pin_check("pre_existing_debt");
}

#[test]
fn cross_wave_interaction() {
    pin_check("cross_wave_interaction");
}

#[test]
fn pure_warrior_bug() {
    pin_check("pure_warrior_bug");
}

#[test]
fn pytest_collection_error() {
    pin_check("pytest_collection_error");
}

#[test]
fn merge_conflict() {
    pin_check("merge_conflict");
}

#[test]
fn wave() {
    let report: WaveReport = load("wave");

    pin_every_format("wave", "preflight wave", &report);
}

/// The JUnit file of a command without a verdict is pinned in `tests/it/released.rs`.
#[test]
fn no_verdict() {
    let report: Unjudged = load("no_verdict");
    let document = failure_document(&report.as_error());

    pin_text_and_json("no_verdict", &document, &report);
}
