//! Cuts a program's output down to what fits in a message.

use std::sync::LazyLock;

use regex::Regex;

use super::patterns::pattern;

const LONGEST_LINE: usize = 300;

/// A control sequence, or the reset of the character set that `tput sgr0` prints.
static TERMINAL_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B"));

/// At most `limit` characters, ending in an ellipsis if some were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    let fits = text.chars().nth(limit).is_none();
    if fits {
        return text.to_owned();
    }

    let mut start: String = text.chars().take(limit.saturating_sub(1)).collect();
    start.push('…');
    start
}

/// The first line that is not blank, trimmed.
pub fn first_line(text: &str) -> &str {
    text.lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default()
}

/// The last lines that are not blank, without colour and shortened.
pub fn last_lines(text: &str, most: usize) -> String {
    let text = without_colour(text);
    let filled = text.lines().filter(|line| !line.trim().is_empty());

    let mut lines = Vec::new();
    for line in filled.rev().take(most) {
        lines.push(shorten(line, LONGEST_LINE));
    }

    lines.reverse();
    lines.join("\n")
}

/// Drops the terminal codes for colour and cursor movement, which some programs print even to a
/// pipe. Other control characters stay, to be spelled out when the text is shown.
pub fn without_colour(text: &str) -> String {
    TERMINAL_CODE.replace_all(text, "").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn colour_and_cursor_codes_are_dropped() {
        let printed = "\x1b[?25l\x1b[2A\x1b[38:5:1m87%\x1b(B\x1b[m\x1b[K\x07";
        assert_eq!(super::without_colour(printed), "87%\x07");
    }
}
