//! Parses the JUnit XML of another test runner.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::Reader;
use quick_xml::events::{BytesRef, BytesStart, Event};
use regex::Regex;

use crate::error::{Error, Result};
use crate::text;

const DEPTH_LIMIT: usize = 64;
const DECLARATION_LIMIT: usize = 200;

static DECLARED_ENCODING: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)"#));

#[derive(Debug, Default)]
pub struct Report {
    pub cases: Vec<Case>,
    /// A suite's totals hold an error or a failure that none of its cases shows.
    pub has_uncounted_error: bool,
}

#[derive(Debug, Default)]
pub struct Case {
    pub class: String,
    pub name: String,
    /// The names of the suites around it, outermost first.
    pub suites: Vec<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub seconds: f64,
    pub is_skipped: bool,
    pub skip_reason: String,
    pub failures: Vec<Failure>,
}

impl Case {
    /// A runner forgives the failure of a case that it also marks as skipped, such as a to-do.
    pub fn fails(&self) -> bool {
        !self.is_skipped && !self.failures.is_empty()
    }
}

/// A `<failure>` or an `<error>`.
#[derive(Debug, Default)]
pub struct Failure {
    pub exception: String,
    pub message: String,
    pub text: String,
}

/// Bytes that are wrong for the encoding are replaced, as runners copy any output into a report.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let encoding = match bytes {
        [b'<', 0, ..] => UTF_16LE,
        [0, b'<', ..] => UTF_16BE,
        _ => declared_encoding(bytes)?,
    };

    // A byte order mark wins over the encoding that is given here.
    let (xml, _, _) = encoding.decode(bytes);
    Ok(xml.into_owned())
}

fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_LIMIT)]);
    let Some(declaration) = DECLARED_ENCODING.captures(&start) else {
        return Ok(UTF_8);
    };

    let label = &declaration[1];
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        // A declaration that could be read byte by byte is not in UTF-16, whatever it claims.
        Some(encoding) => Ok(encoding.output_encoding()),
        None => Err(Error::new(format!("its encoding `{label}` is unknown"))),
    }
}

pub fn parse(xml: &str) -> Result<Report> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;

    let mut parser = Parser::default();
    loop {
        match reader.read_event().map_err(malformed)? {
            Event::Start(element) => parser.enter(&element)?,
            Event::End(_) => parser.leave(),
            Event::Text(content) => parser.add_text(&String::from_utf8_lossy(&content)),
            Event::CData(content) => parser.add_text(&String::from_utf8_lossy(&content)),
            Event::GeneralRef(entity) => parser.add_text(&resolve(&entity)),
            // The reader itself does not mind a file that stops half-way.
            Event::Eof if parser.has_root && parser.open.is_empty() => return Ok(parser.report),
            Event::Eof => return Err(Error::new("it is empty or cut short")),
            _ => {}
        }
    }
}

/// An entity that XML does not define stays as it was written.
fn resolve(entity: &BytesRef<'_>) -> String {
    let written = format!("&{};", String::from_utf8_lossy(entity));
    match quick_xml::escape::unescape(&written) {
        Ok(resolved) => resolved.into_owned(),
        Err(_) => written,
    }
}

/// An element whose end has not been read yet.
enum Open {
    Suite(Suite),
    Case,
    Failure,
    Other,
}

struct Suite {
    name: Option<String>,
    stated_errors: usize,
    stated_failures: Option<usize>,
    shown_errors: usize,
    shown_failures: usize,
}

impl Suite {
    fn start(name: Option<String>, element: &BytesStart<'_>) -> Result<Self> {
        Ok(Self {
            name,
            stated_errors: number(element, "errors")?.unwrap_or_default(),
            stated_failures: number(element, "failures")?,
            shown_errors: 0,
            shown_failures: 0,
        })
    }

    fn has_uncounted_error(&self) -> bool {
        // Some runners count as an error what they show as a failure, so the sums are compared.
        let failures = self.stated_failures.unwrap_or(self.shown_failures);
        self.stated_errors.saturating_add(failures) > self.shown_errors + self.shown_failures
    }
}

#[derive(Default)]
struct Parser {
    report: Report,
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
            "testsuites" => Open::Suite(Suite::start(None, element)?),
            "testsuite" => Open::Suite(Suite::start(attribute(element, "name")?, element)?),
            "testcase" => self.start_case(element)?,
            "failure" | "error" => self.start_failure(&tag, element)?,
            "skipped" => self.skip_case(attribute(element, "message")?),
            _ => Open::Other,
        };
        self.open.push(opened);

        Ok(())
    }

    fn leave(&mut self) {
        if let Some(Open::Suite(suite)) = self.open.pop()
            && suite.has_uncounted_error()
        {
            self.report.has_uncounted_error = true;
        }
    }

    fn open_suites(&mut self) -> impl Iterator<Item = &mut Suite> {
        self.open.iter_mut().filter_map(|open| match open {
            Open::Suite(suite) => Some(suite),
            _ => None,
        })
    }

    fn start_case(&mut self, element: &BytesStart<'_>) -> Result<Open> {
        let Some(name) = attribute(element, "name")? else {
            return Err(Error::new("a <testcase> has no name"));
        };

        let suites: Vec<String> = self
            .open_suites()
            .filter_map(|suite| suite.name.clone())
            .collect();
        let class = attribute(element, "classname")?.or_else(|| suites.last().cloned());
        let status = attribute(element, "status")?.unwrap_or_default();

        self.report.cases.push(Case {
            class: class.unwrap_or_default(),
            name,
            suites,
            file: attribute(element, "file")?,
            line: number(element, "line")?,
            seconds: number(element, "time")?.unwrap_or_default(),
            is_skipped: matches!(&*status.to_lowercase(), "skipped" | "notrun" | "disabled"),
            skip_reason: String::new(),
            failures: Vec::new(),
        });

        Ok(Open::Case)
    }

    /// The case that the element being read is a direct child of.
    fn current_case(&mut self) -> Option<&mut Case> {
        match self.open.last() {
            Some(Open::Case) => self.report.cases.last_mut(),
            _ => None,
        }
    }

    fn start_failure(&mut self, tag: &str, element: &BytesStart<'_>) -> Result<Open> {
        let Some(case) = self.current_case() else {
            return Err(Error::new(format!(
                "it has a <{tag}> outside any test case"
            )));
        };

        case.failures.push(Failure {
            exception: attribute(element, "type")?.unwrap_or_default(),
            message: attribute(element, "message")?.unwrap_or_default(),
            text: String::new(),
        });

        for suite in self.open_suites() {
            if tag == "error" {
                suite.shown_errors += 1;
            } else {
                suite.shown_failures += 1;
            }
        }

        Ok(Open::Failure)
    }

    fn skip_case(&mut self, reason: Option<String>) -> Open {
        if let Some(case) = self.current_case() {
            case.is_skipped = true;
            case.skip_reason = reason.unwrap_or_default();
        }

        Open::Other
    }

    fn add_text(&mut self, text: &str) {
        if self.open.iter().any(|open| matches!(open, Open::Failure))
            && let Some(case) = self.report.cases.last_mut()
            && let Some(failure) = case.failures.last_mut()
        {
            failure.text.push_str(text);
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<Option<String>> {
    for attribute in element.attributes() {
        let attribute = attribute.map_err(malformed)?;
        if attribute.key.as_ref().eq_ignore_ascii_case(name.as_bytes()) {
            let raw = String::from_utf8_lossy(&attribute.value);
            // Not every runner escapes the `&` in a test's name or message.
            let value = quick_xml::escape::unescape(&raw).unwrap_or_else(|_| raw.clone());
            return Ok(Some(value.trim().to_owned()));
        }
    }

    Ok(None)
}

fn number<T: std::str::FromStr>(element: &BytesStart<'_>, name: &str) -> Result<Option<T>> {
    Ok(attribute(element, name)?.and_then(|value| value.parse().ok()))
}

fn malformed(error: impl std::fmt::Display) -> Error {
    Error::new(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_case(xml: &str) -> Case {
        let mut report = parse(&format!("<testsuite>{xml}</testsuite>")).unwrap();
        assert_eq!(report.cases.len(), 1);
        report.cases.remove(0)
    }

    #[test]
    fn a_report_is_decoded_as_it_declares() {
        let declaring = |label: &str, rest: &[u8]| {
            let declaration = format!("<?xml version='1.0' encoding='{label}'?>");
            decode(&[declaration.as_bytes(), rest].concat())
        };

        assert!(declaring("ISO-8859-1", b"\xe9").unwrap().ends_with(">é"));
        assert!(
            declaring("Shift_JIS", b"\x92\x83")
                .unwrap()
                .ends_with(">茶")
        );
        assert!(declaring("utf-16", "é".as_bytes()).unwrap().ends_with(">é"));
        assert!(declaring("utf-8", b"\xff").unwrap().ends_with('\u{FFFD}'));
        assert_eq!(
            declaring("runes", b"").unwrap_err().to_string(),
            "its encoding `runes` is unknown"
        );
    }

    #[test]
    fn utf_16_is_recognised_with_and_without_its_mark() {
        for bytes in [&b"\xff\xfe<\0a\0"[..], b"<\0a\0", b"\0<\0a"] {
            assert_eq!(decode(bytes).unwrap(), "<a");
        }
    }

    #[test]
    fn a_failure_keeps_all_its_text() {
        let case = only_case(
            "<testcase name='a'><failure>1 &lt; 2&#10;<![CDATA[&lt;]]> &nbsp; x & y</failure>\
             <system-out>noise</system-out></testcase>",
        );

        assert_eq!(case.failures[0].text, "1 < 2\n&lt; &nbsp; x & y");
    }

    #[test]
    fn a_mark_of_skipping_wins_over_a_failure() {
        for xml in [
            "<testcase name='a'><skipped/><failure/></testcase>",
            "<testcase name='a'><failure/><skipped/></testcase>",
            "<testcase name='a' status='notrun'><error/></testcase>",
            "<testcase name='a' status='Disabled'/>",
        ] {
            let case = only_case(xml);
            assert!(case.is_skipped && !case.fails(), "{xml}");
        }
    }

    #[test]
    fn totals_are_compared_with_what_the_cases_show() {
        for (totals, is_uncounted) in [
            ("", false),
            ("errors='0' failures='1'", false),
            ("errors='1' failures='0'", false),
            ("errors='1' failures='1'", true),
            ("errors='1'", true),
            ("failures='2'", true),
        ] {
            let case = "<testcase name='a'><failure/></testcase>";
            let xml = format!("<testsuites {totals}><testsuite>{case}</testsuite></testsuites>");

            let report = parse(&xml).unwrap();
            assert_eq!(report.has_uncounted_error, is_uncounted, "{totals}");
        }
    }
}
