//! Cases as JUnit XML.

use junit_report::{Duration, Report, TestCase, TestResult, TestSuite};

use super::{Case, CaseResult};
use crate::error::{Error, Result};
use crate::text::{self, escape};

/// junit-report writes control characters and `]]>` as they are, which breaks the document.
fn cdata(text: &str) -> String {
    escape::visible(text).replace("]]>", "]]]]><![CDATA[>")
}

fn convert(case: Case) -> TestCase {
    let parts = |kind: String, message: String| {
        (
            kind,
            escape::one_line(text::first_line(&message)),
            message.contains('\n').then(|| cdata(&message)),
        )
    };
    let result = match case.result {
        CaseResult::Passed => TestResult::Success,
        CaseResult::Failure { kind, message } => {
            let (type_, message, cause) = parts(kind, message);
            TestResult::Failure {
                type_,
                message,
                cause,
            }
        }
        CaseResult::Error { kind, message } => {
            let (type_, message, cause) = parts(kind, message);
            TestResult::Error {
                type_,
                message,
                cause,
            }
        }
        CaseResult::Skipped { kind, message } => {
            let (type_, message, cause) = parts(kind, message);
            TestResult::SkippedWithCause {
                type_,
                message,
                cause,
            }
        }
    };
    TestCase {
        name: escape::one_line(&case.name),
        time: Duration::milliseconds(case.millis.into()),
        result,
        classname: Some(escape::one_line(&case.classname)),
        filepath: case.file.as_deref().map(escape::one_line),
        system_out: None,
        system_err: None,
    }
}

pub fn render(suite_name: &str, cases: Vec<Case>) -> Result<Vec<u8>> {
    let mut suite = TestSuite::new(suite_name);
    suite.add_testcases(cases.into_iter().map(convert));
    let (mut report, mut xml) = (Report::new(), Vec::new());
    report.add_testsuite(suite);
    report
        .write_xml(&mut xml)
        .map_err(|error| Error::new(format!("cannot write JUnit: {error}")))?;
    xml.push(b'\n');
    Ok(xml)
}
