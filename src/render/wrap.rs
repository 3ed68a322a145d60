//! Breaks a line between words, so that the terminal does not break it within one.

use unicode_width::UnicodeWidthStr;

use super::line::{Line, Span};

/// Code is never broken, so that a command can be copied. It may make a row too wide.
pub fn wrap(line: &Line, columns: usize) -> Vec<Line> {
    let mut rows = Vec::new();
    let mut row = Line::default();

    for word in words(line) {
        let width = row.plain().width() + word.plain().trim_end().width();
        if width > columns && !row.0.is_empty() {
            rows.push(without_last_space(std::mem::take(&mut row)));
        }
        row = row.then(word);
    }

    rows.push(row);
    rows
}

fn without_last_space(mut row: Line) -> Line {
    if let Some(Span::Text(last)) = row.0.last_mut() {
        last.truncate(last.trim_end().len());
    }
    row
}

/// Each word keeps the space that follows it. A word may have several spans, as "(`name`)" has.
fn words(line: &Line) -> Vec<Line> {
    let mut words = Vec::new();
    let mut word = Line::default();

    for span in &line.0 {
        let Span::Text(text) = span else {
            word.0.push(span.clone());
            continue;
        };

        for part in text.split_inclusive(' ') {
            word = word.text(part);
            if part.ends_with(' ') {
                words.push(std::mem::take(&mut word));
            }
        }
    }

    if !word.0.is_empty() {
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::prose;

    #[test]
    fn rows_break_between_words_and_never_within_code() {
        let line = prose("then run (`git merge main`) and check again");
        let rows: Vec<String> = wrap(&line, 12).iter().map(Line::plain).collect();

        assert_eq!(rows, ["then run", "(git merge main)", "and check", "again"]);
    }
}
