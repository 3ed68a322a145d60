//! Puts an explanation into words, short enough to be sent to somebody.

use super::report::{ExplainedHunk, Explanation};
use crate::render::{Block, Line, code, text};
use crate::text::{count, shorten};

/// These add up to less than 4,000 characters, with the heading and the commands around them.
const ROOM_FOR_IDS: usize = 400;
const ROOM_FOR_ERROR: usize = 900;
const ROOM_FOR_HUNKS: usize = 1600;

const LONGEST_LINE: usize = 160;
/// What a renderer may put in front of a line.
const MARGIN: usize = 7;
const MOST_HUNKS_OF_A_SIDE: usize = 6;

/// The tests, their error, and the hunks of each culprit.
pub fn blocks(explanation: &Explanation) -> Vec<Block> {
    let mut blocks = vec![
        Block::Paragraph(tests(&explanation.ids)),
        Block::Quote(end_of_error(&explanation.error)),
        Block::Paragraph(text(introduction(explanation))),
    ];

    let room = ROOM_FOR_HUNKS / explanation.culprits.len().max(1);
    for culprit in &explanation.culprits {
        let hunks = explanation.hunks.iter();
        let own: Vec<&ExplainedHunk> = hunks.filter(|hunk| hunk.change == *culprit).collect();
        add_side(&mut blocks, &own, room);
    }
    blocks
}

fn tests(ids: &[String]) -> Line {
    let mut shown = Vec::new();
    let mut length = 0;
    for id in ids {
        length += id.chars().count();
        if !shown.is_empty() && length > ROOM_FOR_IDS / 2 {
            break;
        }
        shown.push(shorten(id, ROOM_FOR_IDS));
    }

    let line = Line::default().names(&shown);
    match ids.len() - shown.len() {
        0 => line,
        more => line.text(format!(" (and {more} more)")),
    }
}

fn introduction(explanation: &Explanation) -> String {
    let kept = explanation.hunks.len();
    let all = count(explanation.hunks_in_all, "hunk");

    if explanation.minimal {
        format!("It comes down to {kept} of {all}:")
    } else {
        format!("It lies within {kept} of {all} (not minimal: some may not matter):")
    }
}

/// A traceback ends with the error, so its outer calls are the first to go. The error's own lines
/// start with `E`, and it is their start that matters.
fn end_of_error(error: &str) -> String {
    let lines: Vec<&str> = error.lines().collect();
    let start = lines.iter().position(|line| line.starts_with("E "));
    let (calls, message) = lines.split_at(start.unwrap_or(0));

    let mut shown = fitting(calls.iter().rev().copied(), ROOM_FOR_ERROR / 2);
    shown.reverse();
    shown.extend(fitting(message.iter().copied(), ROOM_FOR_ERROR / 2));
    shown.join("\n")
}

fn add_side(blocks: &mut Vec<Block>, hunks: &[&ExplainedHunk], room: usize) {
    let titles: Vec<Line> = hunks.iter().map(|hunk| title(hunk)).collect();
    let room_for = |title: &Line| title.plain().chars().count() + MARGIN;
    let longest_title = titles.iter().map(room_for).max().unwrap_or(0);

    let that_fit = room / (longest_title + LONGEST_LINE / 2);
    let shown = hunks.len().min(that_fit.clamp(1, MOST_HUNKS_OF_A_SIDE));

    let mut room_left = room;
    for (position, (hunk, title)) in hunks.iter().zip(titles).take(shown).enumerate() {
        let share = room_left / (shown - position);
        let lines = hunk.patch.lines().filter(|line| !line.starts_with("@@"));
        let excerpt = fitting(lines, share.saturating_sub(room_for(&title)));

        let used: usize = excerpt.iter().map(|line| cost(line)).sum();
        room_left = room_left.saturating_sub(used + room_for(&title));
        blocks.push(Block::Paragraph(title));
        blocks.push(Block::Diff(excerpt.join("\n")));
    }

    if shown < hunks.len() {
        let more = count(hunks.len() - shown, "more hunk");
        let line = code(&hunks[0].change).text(format!(" has {more}; the JSON report has all."));
        blocks.push(Block::Paragraph(line));
    }
}

fn title(hunk: &ExplainedHunk) -> Line {
    let place = format!("{}:{}", hunk.file, hunk.line);
    code(&hunk.change).text(", at ").code(place)
}

fn cost(line: &str) -> usize {
    line.chars().count() + MARGIN
}

/// The first of the lines that fit in `room`, and an ellipsis in place of the others.
fn fitting<'a>(lines: impl Iterator<Item = &'a str>, mut room: usize) -> Vec<String> {
    let longest = LONGEST_LINE.min(room.saturating_sub(MARGIN));

    let mut shown = Vec::new();
    for line in lines {
        let line = shorten(line, longest);
        let Some(rest) = room.checked_sub(cost(&line)) else {
            shown.push("…".to_owned());
            break;
        };

        room = rest;
        shown.push(line);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::{Document, terminal};

    #[test]
    fn a_huge_explanation_still_fits_a_message_and_shows_both_sides() {
        let hunks_of = |change: &'static str| {
            (0..50).map(move |line| ExplainedHunk {
                change: change.to_owned(),
                file: "package/module.py".to_owned(),
                line,
                patch: format!("+{change} = 1\n").repeat(500),
            })
        };
        let explanation = Explanation {
            ids: vec!["tests/test_it.py::test_it".repeat(40); 90],
            culprits: vec!["one".to_owned(), "two".to_owned()],
            minimal: false,
            hunks: hunks_of("one").chain(hunks_of("two")).collect(),
            hunks_in_all: 100,
            error: "a.py:1: in f\n".repeat(200) + "E   KeyError\n" + &"E   more\n".repeat(200),
            runs: 60,
        };

        let document = Document {
            blocks: blocks(&explanation),
        };
        let shown = terminal::plain(&document);

        assert!(shown.chars().count() < 3300, "{}", shown.chars().count());
        for words in ["+one = 1", "+two = 1", "KeyError", "not minimal"] {
            assert!(shown.contains(words), "{words} is not in {shown}");
        }
    }
}
