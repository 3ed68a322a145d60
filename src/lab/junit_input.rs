//! Reads the JUnit XML of another test runner.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::blame::run::{Fault, FaultKind, Outcome};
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
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<Option<String>> {
    for attribute in element.attributes() {
        let attribute = attribute.map_err(|error| Error::new(error.to_string()))?;
        if attribute.key.as_ref().eq_ignore_ascii_case(name.as_bytes()) {
            let raw = String::from_utf8_lossy(&attribute.value).into_owned();
            return Ok(Some(
                quick_xml::escape::unescape(&raw)
                    .map_err(|error| Error::new(error.to_string()))?
                    .trim()
                    .to_owned(),
            ));
        }
    }
    Ok(None)
}

#[derive(Default)]
struct Parser {
    cases: Vec<Case>,
    /// Each open element's name, and for a suite its `name`.
    open: Vec<(String, Option<String>)>,
    place: (Option<String>, Option<u32>),
    has_root: bool,
}

impl Parser {
    fn is_in(&self, names: &[&str]) -> bool {
        self.open
            .last()
            .is_some_and(|(name, _)| names.contains(&name.as_str()))
    }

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
        let in_case = self.is_in(&["testcase"]);
        match (tag.as_str(), self.cases.last_mut().filter(|_| in_case)) {
            ("testcase", _) => self.start_case(element)?,
            ("failure" | "error", Some(case)) => {
                let message = text::shorten(
                    &attribute(element, "message")?.unwrap_or_default(),
                    MESSAGE_LIMIT,
                );
                case.outcome = Outcome::Failed(Box::new(Fault {
                    kind: FaultKind::Test,
                    message,
                    file: self.place.0.clone(),
                    line: self.place.1,
                }));
            }
            ("skipped", Some(case)) if case.outcome == Outcome::Passed => {
                case.outcome = Outcome::Skipped
            }
            ("failure" | "error", None) => {
                return Err(Error::new(format!(
                    "it has a <{tag}> outside any test case"
                )));
            }
            _ => {}
        }
        let suite_name = if tag == "testsuite" {
            attribute(element, "name")?
        } else {
            None
        };
        self.open.push((tag, suite_name));
        Ok(())
    }

    fn start_case(&mut self, element: &BytesStart<'_>) -> Result<()> {
        let suite = self.open.iter().rev().find_map(|(_, name)| name.clone());
        let seconds = attribute(element, "time")?
            .and_then(|time| time.parse::<f64>().ok())
            .unwrap_or_default();
        self.place = (
            attribute(element, "file")?,
            attribute(element, "line")?.and_then(|line| line.parse().ok()),
        );
        self.cases.push(Case {
            classname: attribute(element, "classname")?
                .or(suite)
                .unwrap_or_default(),
            name: attribute(element, "name")?
                .ok_or_else(|| Error::new("a <testcase> has no name"))?,
            outcome: Outcome::Passed,
            millis: (seconds * 1000.0) as u32,
        });
        Ok(())
    }

    fn add_text(&mut self, bytes: &[u8]) {
        let in_failure = self.is_in(&["failure", "error"]);
        if let Some(Case {
            outcome: Outcome::Failed(fault),
            ..
        }) = self.cases.last_mut().filter(|_| in_failure)
            && fault.message.is_empty()
        {
            fault.message = text::shorten(
                String::from_utf8_lossy(bytes).replace('\r', "").trim(),
                MESSAGE_LIMIT,
            );
        }
    }
}

pub fn parse(xml: &str) -> Result<Vec<Case>> {
    let (mut reader, mut parser) = (Reader::from_str(xml), Parser::default());
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader
            .read_event()
            .map_err(|error| Error::new(error.to_string()))?
        {
            Event::Start(element) => parser.enter(&element)?,
            Event::End(_) => drop(parser.open.pop()),
            Event::Text(content) => parser.add_text(&content),
            Event::CData(content) => parser.add_text(&content),
            // The reader itself does not mind a file that stops half-way.
            Event::Eof if parser.has_root && parser.open.is_empty() => return Ok(parser.cases),
            Event::Eof => return Err(Error::new("it is empty or cut short")),
            _ => {}
        }
    }
}
