//! Reads the JUnit XML of another test runner.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::blame::fault::{Fault, FaultKind};
use crate::blame::run::Outcome;
use crate::error::{Error, Result};
use crate::text;

const DEPTH_LIMIT: usize = 64;
const MESSAGE_LIMIT: usize = 2000;

#[derive(Debug)]
pub struct Case {
    pub classname: String,
    pub name: String,
    pub outcome: Outcome,
    pub millis: u32,
    file: Option<String>,
    line: Option<u32>,
}

pub fn parse(xml: &str) -> Result<Vec<Case>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;

    let mut parser = Parser::default();
    loop {
        match reader.read_event().map_err(malformed)? {
            Event::Start(element) => parser.enter(&element)?,
            Event::End(_) => parser.leave(),
            Event::Text(content) => parser.add_text(&content),
            Event::CData(content) => parser.add_text(&content),
            // The reader itself does not mind a file that stops half-way.
            Event::Eof if parser.has_root && parser.open.is_empty() => return Ok(parser.cases),
            Event::Eof => return Err(Error::new("it is empty or cut short")),
            _ => {}
        }
    }
}

/// An element whose end has not been read yet.
enum Open {
    Suite { name: Option<String> },
    Case,
    Failure,
    Other,
}

#[derive(Default)]
struct Parser {
    cases: Vec<Case>,
    open: Vec<Open>,
    has_root: bool,
}

impl Parser {
    fn enter(&mut self, element: &BytesStart<'_>) -> Result<()> {
        let tag = String::from_utf8_lossy(element.local_name().as_ref()).to_lowercase();
        if self.open.is_empty() && !tag.starts_with("testsuite") {
            return Err(Error::new(format!(
                "it starts with <{tag}>, not <testsuites> or <testsuite>"
            )));
        }
        if self.open.len() >= DEPTH_LIMIT {
            return Err(Error::new(format!(
                "it is nested over {DEPTH_LIMIT} levels deep"
            )));
        }
        self.has_root = true;

        let opened = match tag.as_str() {
            "testsuite" => Open::Suite {
                name: attribute(element, "name")?,
            },
            "testcase" => self.start_case(element)?,
            "failure" | "error" => self.start_failure(&tag, element)?,
            "skipped" => self.skip_case(),
            _ => Open::Other,
        };
        self.open.push(opened);

        Ok(())
    }

    fn leave(&mut self) {
        self.open.pop();
    }

    fn start_case(&mut self, element: &BytesStart<'_>) -> Result<Open> {
        let Some(name) = attribute(element, "name")? else {
            return Err(Error::new("a <testcase> has no name"));
        };
        let classname = attribute(element, "classname")?.or_else(|| self.innermost_suite_name());
        let seconds: Option<f64> = attribute(element, "time")?.and_then(|time| time.parse().ok());

        self.cases.push(Case {
            classname: classname.unwrap_or_default(),
            name,
            outcome: Outcome::Passed,
            millis: (seconds.unwrap_or_default() * 1000.0) as u32,
            file: attribute(element, "file")?,
            line: attribute(element, "line")?.and_then(|line| line.parse().ok()),
        });

        Ok(Open::Case)
    }

    fn innermost_suite_name(&self) -> Option<String> {
        self.open.iter().rev().find_map(|open| match open {
            Open::Suite { name } => name.clone(),
            _ => None,
        })
    }

    /// The case that the element being read is a direct child of.
    fn current_case(&mut self) -> Option<&mut Case> {
        match self.open.last() {
            Some(Open::Case) => self.cases.last_mut(),
            _ => None,
        }
    }

    fn start_failure(&mut self, tag: &str, element: &BytesStart<'_>) -> Result<Open> {
        let Some(case) = self.current_case() else {
            return Err(Error::new(format!(
                "it has a <{tag}> outside any test case"
            )));
        };

        let message = attribute(element, "message")?.unwrap_or_default();
        let fault = Fault::new(FaultKind::Test, text::shorten(&message, MESSAGE_LIMIT));
        case.outcome = Outcome::failed(fault.at(case.file.clone(), case.line));

        Ok(Open::Failure)
    }

    fn skip_case(&mut self) -> Open {
        if let Some(case) = self.current_case()
            && case.outcome == Outcome::Passed
        {
            case.outcome = Outcome::Skipped;
        }

        Open::Other
    }

    /// A failure without a `message` is described by its text.
    fn add_text(&mut self, bytes: &[u8]) {
        if let Some(Open::Failure) = self.open.last()
            && let Some(Case {
                outcome: Outcome::Failed(fault),
                ..
            }) = self.cases.last_mut()
            && fault.message.is_empty()
        {
            let text = String::from_utf8_lossy(bytes).replace('\r', "");
            fault.message = text::shorten(text.trim(), MESSAGE_LIMIT);
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<Option<String>> {
    for attribute in element.attributes() {
        let attribute = attribute.map_err(malformed)?;
        if attribute.key.as_ref().eq_ignore_ascii_case(name.as_bytes()) {
            let raw = String::from_utf8_lossy(&attribute.value);
            let value = quick_xml::escape::unescape(&raw).map_err(malformed)?;
            return Ok(Some(value.trim().to_owned()));
        }
    }

    Ok(None)
}

fn malformed(error: impl std::fmt::Display) -> Error {
    Error::new(error.to_string())
}
