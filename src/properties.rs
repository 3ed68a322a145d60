//! Seeded properties of the parsers and escapers, on text made of the pieces that trouble them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use pulldown_cmark::{Event, Parser};

use crate::git::file_edit;
use crate::git::lines::{Replacement, Versions};
use crate::github::address::Address;
use crate::hooks::assistant::stop::Event as StopEvent;
use crate::hooks::pushed;
use crate::modes::dream::page::Page;
use crate::modes::mycelium::{bank, json};
use crate::modes::research::program::Program;
use crate::modes::research::{command_line, hypothesis};
use crate::policy::Policy;
use crate::render::annotations::{self, Annotation};
use crate::render::output::to_json;
use crate::render::terminal::View;
use crate::render::{self, Block, Case, CaseResult, Document, junit, markdown, terminal};
use crate::runner::discipline;
use crate::sys::console::Size;
use crate::text::decode::Text;
use crate::text::{escape, outline};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "é", "🔥", " ", "    ", "\t", "\n", "\n\n", "\r\n", "\r", "\0", "\x1b[31m", "\u{202E}", "\u{FFFE}",
    "\u{a0}", "`", "```", "*", "**", "_", "~~", "|", "\\", "<", ">", "&", "&amp;", "'", "\"", "[", "]", "(",
    ")", "](", "]: ", "![", "{", "}", "$", "#", "## ", "- ", "1. ", "=", "---\n", ":", ": ", "::", "##[",
    "]]>", "<!--", "<img src='x'>", "@me", "www.", "%", ",", "-1e9", "## Metric\n", "- **Archived**: ",
    "<testsuite>", "<testcase name='a'", "/>",
];

fn awkward() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..14).prop_map(|pieces| pieces.concat())
}

/// The text of a markdown document, and the number of elements that it opens.
fn read_markdown(source: &str) -> (String, usize) {
    let (mut text, mut elements) = (String::new(), 0);
    for event in Parser::new_ext(source, outline::EXTENSIONS) {
        match event {
            Event::Text(words) | Event::Code(words) => text.push_str(&words),
            Event::End(_) => {}
            _ => elements += 1,
        }
    }
    (text.replace('\u{200B}', ""), elements)
}

fn document_of(block: Block) -> Document {
    Document {
        blocks: vec![block],
    }
}

fn config() -> Config {
    Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Bytes from which byte order marks, surrogates and broken UTF-8 are easily formed.
fn awkward_bytes() -> impl Strategy<Value = Vec<u8>> {
    const BYTES: &[u8] = b"\0A\n\xEF\xBB\xBF\xFF\xFE\xD8\xC3\xA9";
    prop::collection::vec(prop::sample::select(BYTES), 0..8)
}

/// Lines so short that two texts share many of them. The last one may lack its ending.
fn short_lines() -> impl Strategy<Value = String> {
    "([ab é]?\r?\n){0,12}[ab]?"
}

/// Numbers that a float would round or spell differently.
const JSON_NUMBER: &str = r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,3})?(e[0-9]{1,3})?";

/// Markdown with a link and an entry of a root bank, unless the text around them spoils those.
fn page_with_link_and_entry(start: &str, end: &str) -> String {
    format!("{start}[x]({end})\n{start}\n## {end}\n- **Archived**: x\n")
}

fn program_with_config(start: &str, config: &str) -> Program {
    let text = format!("{start}\n## Config\n{config}");
    Program::parse(&text.replace('\r', "\n"))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn markdown_shows_text_and_adds_no_element(text in awkward()) {
        let shown = escape::one_line(&text);
        prop_assume!(!shown.trim().is_empty());

        for line in [render::text(&text), render::code(&text)] {
            let table = Block::Table { header: vec!["h"], rows: vec![vec![line.clone()]] };
            let cases = [
                (Block::Paragraph(line.clone()), "", 1),
                (Block::List(vec![line]), "", 2),
                (table, "h", 5),
            ];

            for (block, header, expected_elements) in cases {
                let source = markdown::render(&document_of(block), usize::MAX);
                let (read, elements) = read_markdown(&source);

                prop_assert_eq!(read.strip_prefix(header).unwrap().trim(), shown.trim());
                prop_assert_eq!(elements, expected_elements);
            }
        }

        let (_, elements) = read_markdown(&escape::markdown_block("text", &text));
        prop_assert_eq!(elements, 1);
    }

    #[test]
    fn markdown_keeps_to_its_limit(text in awkward(), limit in 200..600usize) {
        let document = document_of(Block::List(vec![render::text(text); 40]));

        let whole = markdown::render(&document, usize::MAX);
        let cut = markdown::render(&document, limit);

        prop_assert!(cut.len() <= limit);
        prop_assert!(cut == whole || cut.contains("left out"));
    }

    #[test]
    fn terminal_text_holds_no_command(one in awkward(), other in awkward(), columns in 0..40usize) {
        let blocks = vec![
            Block::Paragraph(render::text(&one).code(&other)),
            Block::Diff(one.clone()),
            Block::Quote(one),
            Block::Snippet(other),
        ];

        let view = View { size: Some(Size { rows: 24, columns }), is_verbose: false };
        let coloured = terminal::render_in(&Document { blocks }, view);
        let shown = anstream::adapter::strip_str(&coloured).to_string();

        prop_assert!(!shown.contains("##["), "{}", shown);
        prop_assert!(!shown.contains(['\x1b', '\r']), "{}", shown);
        for line in shown.lines() {
            prop_assert!(!line.trim_start().starts_with("::"), "{}", shown);
        }
    }

    #[test]
    fn an_annotation_stays_one_command(name in awkward(), message in awkward()) {
        let annotation = Annotation {
            blocks: true,
            file: Some(name.clone()),
            line: None,
            title: name,
            message,
        };

        let command = annotations::commands(&[annotation]);
        let (properties, _) = command[2..].split_once("::").unwrap();

        prop_assert_eq!(command.lines().count(), 1);
        prop_assert_eq!(properties.matches(',').count(), 1);
    }

    #[test]
    fn json_holds_no_command_and_keeps_its_value(text in awkward()) {
        let json = escape::json(&serde_json::to_string(&text).unwrap());

        prop_assert!(!json.contains("##["));
        prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }

    #[test]
    fn a_shell_word_comes_back_whole(text in awkward()) {
        prop_assert_eq!(shlex::split(&escape::shell(&text)), Some(vec![text]));
    }

    #[test]
    fn junit_can_be_read_back(name in awkward(), message in awkward()) {
        let failure = CaseResult::Failure { kind: "kind".into(), message };
        let case = Case::new("class", &name, failure);

        let xml = String::from_utf8(junit::render("suite", vec![case]).unwrap()).unwrap();
        let read = discipline::junit::parse(&xml).unwrap().cases;

        let shown_name = escape::one_line(&name);
        prop_assert!(!xml.contains(['\0', '\x1b', '\u{FFFE}']), "{}", xml);
        prop_assert_eq!(read.len(), 1);
        prop_assert_eq!(&read[0].name, shown_name.trim());
        prop_assert!(read[0].fails());
    }

    #[test]
    fn what_is_decoded_is_encoded_as_it_was(bytes in awkward_bytes()) {
        if let Ok(text) = Text::decode(&bytes) {
            prop_assert_eq!(text.encode(&text.raw), bytes);
        }
    }

    #[test]
    fn a_planned_command_is_read_as_it_was_written(text in awkward()) {
        let command = escape::visible(&text);
        prop_assume!(!command.trim().is_empty());

        let mut program = Program::default();
        program.metric.set("command", command.as_str());
        let read = Program::parse(&program.render());

        prop_assert_eq!(read.metric.text("command"), Some(command.trim().to_owned()));
        prop_assert_eq!(read.syntax_errors, Vec::new());
    }

    #[test]
    fn hand_written_json_is_written_as_it_was(text in awkward(), number in JSON_NUMBER) {
        let key = serde_json::to_string(&text).unwrap();
        let source = format!("{{\n  {key}: [\n    {number}\n  ]\n}}\n");

        let read = json::parse(&source).unwrap();

        prop_assert_eq!(to_json(&read).unwrap(), source);
    }

    #[test]
    fn a_link_is_found_where_it_was_written(start in awkward(), end in awkward()) {
        let text = page_with_link_and_entry(&start, &end);
        let normalised = outline::with_line_feeds(&text);

        for link in Page::parse(&text).links {
            prop_assert_eq!(normalised.get(link.place), Some(link.written.as_str()));
        }
    }

    #[test]
    fn every_entry_of_a_root_bank_can_be_struck(start in awkward(), end in awkward()) {
        let text = page_with_link_and_entry(&start, &end);

        for entry in bank::entries(&text) {
            prop_assert!(bank::strike(&text, &entry.name, bank::Fate::Promoted, "today").is_some());
        }
    }

    #[test]
    fn a_syntax_error_of_a_program_names_a_line(start in awkward(), end in awkward()) {
        for (line, _reason) in program_with_config(&start, &end).syntax_errors {
            prop_assert!(line > 0);
        }
    }

    #[test]
    fn any_hunks_can_be_applied_and_all_give_the_new_file(
        old in short_lines(),
        new in short_lines(),
        choice: u16,
    ) {
        let versions = Versions::of(old.as_bytes(), new.as_bytes());
        let replacements = versions.replacements();
        let all: Vec<&Replacement> = replacements.iter().collect();
        prop_assert_eq!(versions.apply(&all), new.as_bytes());

        let is_chosen = |position: &usize| choice >> position & 1 == 1;
        let some: Vec<&Replacement> = (0..all.len()).filter(is_chosen).map(|at| all[at]).collect();
        let _ = versions.apply(&some);
        prop_assert_eq!(versions.hunks(&some).len(), some.len());

        for line in 0..old.lines().count() {
            prop_assert!(versions.follow(line) <= new.lines().count());
        }
    }

    #[test]
    fn the_folder_of_a_stop_event_is_read_as_written(folder in awkward(), other in awkward()) {
        let json = serde_json::json!({ "session_id": other, "cwd": folder });
        let event = StopEvent::read(format!("{json}{other}").as_bytes()).unwrap();

        prop_assert_eq!(event.cwd.to_str(), Some(folder.as_str()));
    }

    #[test]
    fn no_parser_panics(start in awkward(), end in awkward()) {
        let text = page_with_link_and_entry(&start, &end);
        let program = program_with_config(&start, &end);

        let _ = command_line::expand(&text, &program.config);
        let _ = command_line::last_number(&text);
        let _ = hypothesis::in_answer(&text);

        let _ = Policy::parse(start.as_bytes(), "");
        let _ = discipline::junit::parse(&start);
        let _ = pushed::from_stdin(&start);
        let _ = Address::parse(&start);
        let _ = StopEvent::read(start.as_bytes());
        let _ = StopEvent::read(format!("{{\"cwd\": {start}").as_bytes());
        let _ = file_edit::parse_raw(format!(":100644 100644 a b R{start}\0{end}").as_bytes());
    }
}
