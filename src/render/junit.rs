//! Cases as JUnit XML.

use junit_report::{Duration, Report, TestCase, TestResult, TestSuite};

use crate::error::{Error, Result};
use crate::text::{self, escape};

/// One entry of a JUnit report.
#[derive(Debug, Clone)]
pub struct Case {
    pub classname: String,
    pub name: String,
    pub file: Option<String>,
    pub millis: u32,
    pub result: CaseResult,
}

#[derive(Debug, Clone)]
pub enum CaseResult {
    Passed,
    Failure { kind: String, message: String },
    Error { kind: String, message: String },
    Skipped { kind: String, message: String },
}

impl Case {
    pub fn new(classname: &str, name: impl Into<String>, result: CaseResult) -> Self {
        Self {
            classname: classname.to_owned(),
            name: name.into(),
            file: None,
            millis: 0,
            result,
        }
    }
}

pub fn render(suite_name: &str, cases: Vec<Case>) -> Result<Vec<u8>> {
    let mut suite = TestSuite::new(suite_name);
    suite.add_testcases(cases.into_iter().map(to_test_case));

    let mut report = Report::new();
    report.add_testsuite(suite);

    let mut xml = Vec::new();
    report
        .write_xml(&mut xml)
        .map_err(|error| Error::new(format!("cannot write JUnit: {error}")))?;
    xml.push(b'\n');
    Ok(xml)
}

fn to_test_case(case: Case) -> TestCase {
    TestCase {
        name: escape::one_line(&case.name),
        time: Duration::milliseconds(case.millis.into()),
        result: to_test_result(case.result),
        classname: Some(escape::one_line(&case.classname)),
        filepath: case.file.as_deref().map(escape::one_line),
        system_out: None,
        system_err: None,
    }
}

fn to_test_result(result: CaseResult) -> TestResult {
    match result {
        CaseResult::Passed => TestResult::Success,
        CaseResult::Failure { kind, message } => TestResult::Failure {
            type_: kind,
            message: summary(&message),
            cause: details(&message),
        },
        CaseResult::Error { kind, message } => TestResult::Error {
            type_: kind,
            message: summary(&message),
            cause: details(&message),
        },
        CaseResult::Skipped { kind, message } => TestResult::SkippedWithCause {
            type_: kind,
            message: summary(&message),
            cause: details(&message),
        },
    }
}

fn summary(message: &str) -> String {
    escape::one_line(text::first_line(message))
}

/// The whole message, for a CDATA section. GitLab shows only this, and not the `message` attribute.
fn details(message: &str) -> Option<String> {
    if message.is_empty() {
        return None;
    }

    // junit-report writes control characters and `]]>` as they are, which breaks the document.
    Some(escape::visible(message).replace("]]>", "]]]]><![CDATA[>"))
}
