//! Reduces a failure's text to the lines that say what is wrong.
//!
//! A line that an old failure gains counts as a new failure. So a listing must hold nothing that
//! changes when harmless code is added or moved.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::text;

/// Lines that say nothing about the problem itself.
static NOISE: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        // Stack frames of JavaScript, Java, .NET and Rust.
        r"^\s+at .*(\)|:\d+|:line \d+|<anonymous>)[\s{\],]*$",
        r"^\s*❯ .*:\d+",
        r"^\s*\.\.\. \d+ (more|lines? matching|common frames)",
        // Stack frames of Ruby and PHP.
        r"^\s*(# |from )?\S+:\d+(:in [`'].*)?$",
        // Numbered source lines, and the unnumbered ones between them.
        r"^\s*>?\s*\d+\s*[|│]",
        r"^\s+[|│]\s*([|_/]*\s*[\^~-]+(\s.*)?)?$",
        // Where a part of a diff starts.
        r"^\s*@@ .* @@",
        // Go's progress lines. A failing subtest has a case of its own.
        r"^\s*(=== [A-Z]+\s|--- (FAIL|PASS|SKIP): )",
        r"^(FAIL|PASS|ok)(\s+\S+\s+[\d.]+s)?\s*$",
        // A checker's remarks, which it also makes on code that has no error.
        r"^\S+\.\w+(:\d+)*: note: ",
        // Totals.
        r"^\W*(Found )?\d+ (errors?|warnings?|problems?|issues?|fixable)\b",
        r"^(test result: |running \d+ tests?$)",
    ])
    .expect("the built-in patterns are valid")
});

/// Each pattern, with what stands in for it.
static SHIFTING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    vec![
        // A Rust thread has the name of its test, and a new id in each run.
        (text::pattern(r"^thread '.*'( \(\d+\))? "), "thread "),
        (text::pattern(r"(\.[A-Za-z]\w*)(:\d+)+"), "$1"),
        (text::pattern(r"(\.[A-Za-z]\w*)\(\d+(,\s?\d+)*\)"), "$1"),
        (text::pattern(r"(?i)\b(line|col|column):? \d+"), "$1"),
        (text::pattern(r"\b\d+(\.\d+)? ?(ns|µs|ms|s)\b"), "<time>"),
        (text::pattern(r"\b(goroutine|pid|node)[ :]\d+"), "$1"),
    ]
});

/// After one of these lines, Go and Rust print nothing but frames.
static START_OF_STACK: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\s*(goroutine \d+ .*\]:|stack backtrace:)\s*$"));
/// Python prints the source line below its frame.
static PYTHON_FRAME: LazyLock<Regex> = LazyLock::new(|| text::pattern(r#"^\s*File ".*", line \d"#));
/// Points at a part of the source line above it.
static UNDERLINE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s*~*\^[\^~]*\s*$"));

/// A problem as compilers and linters print it, such as `a.py:3: ...` or `a.ts(3,1): ...`.
static DIAGNOSTIC: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^[^\s:]+\.\w+((:\d+)+:?|\(\d+,\d+\):) +\S"));
/// The location that ruff and rustc print below a problem.
static ARROW: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s*--> (\S+)"));
static HARMLESS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)(^|: )(\w*warning|note|info|help|hint)(\[\w+\])?:"));

/// The listing of a failure in a report.
pub fn of_failure(text: &str) -> String {
    let text = text::without_colour(text);
    let lines: Vec<&str> = text.lines().collect();

    // pytest shows the whole source of the test, and marks the lines that are not source.
    let is_pytests = lines.iter().any(|line| line.starts_with("E   "));
    let telling = if is_pytests {
        let marked = lines.iter().filter_map(|line| line.strip_prefix("E "));
        without_source(&marked.collect::<Vec<_>>())
    } else {
        without_source(&lines)
    };

    join_steady(telling)
}

/// The listing of all that a command printed. It holds only errors that name a place in a file,
/// because other lines, such as the names of passing tests, grow with harmless changes too.
pub fn of_output(output: &str) -> String {
    let output = text::without_colour(output);

    let mut problems = Vec::new();
    let mut previous = "";
    for line in output.lines() {
        if DIAGNOSTIC.is_match(line) {
            problems.push(line.to_owned());
        } else if let Some(arrow) = ARROW.captures(line) {
            problems.push(format!("{}: {previous}", &arrow[1]));
        }
        previous = line;
    }

    let errors = problems.iter().filter(|line| !HARMLESS.is_match(line));
    join_steady(errors.map(String::as_str))
}

/// Drops stack frames and the excerpts of source that come with them.
fn without_source<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    let mut is_in_stack = false;
    let mut python_frame_indent = None;

    for (index, line) in lines.iter().enumerate() {
        if line.trim().is_empty() {
            is_in_stack = false;
            continue;
        }
        is_in_stack |= START_OF_STACK.is_match(line);

        let indent = line.len() - line.trim_start().len();
        if PYTHON_FRAME.is_match(line) {
            python_frame_indent = Some(indent);
        } else if python_frame_indent.is_some_and(|frame| indent <= frame) {
            python_frame_indent = None;
        }

        let next = lines.get(index + 1);
        let is_excerpt = indent > 0 && next.is_some_and(|next| UNDERLINE.is_match(next));
        let is_frame = is_in_stack || python_frame_indent.is_some();
        if !is_frame && !is_excerpt && !NOISE.is_match(line) {
            kept.push(*line);
        }
    }

    kept
}

fn join_steady<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let mut listing = Vec::new();

    for line in lines {
        // Node puts brackets around an error or not, depending on where in its file the test is.
        let bare = line.trim_matches(|c: char| c.is_whitespace() || "[]{},".contains(c));
        if !bare.contains(char::is_alphanumeric) {
            continue;
        }

        let mut steady = bare.to_owned();
        for (pattern, stand_in) in SHIFTING.iter() {
            steady = pattern.replace_all(&steady, *stand_in).into_owned();
        }
        listing.push(steady);
    }

    listing.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javascript_frames_and_excerpts_are_dropped() {
        let text = "[Error: too heavy\n\n    3 | // weigh\n  > 4 | weigh(box)\n      |       ^\n\
                    \x20   at weigh (box.js:4:7)\n    at Array.map (<anonymous>) {\n\
                    \x20❯ box.test.js:9:1\n  limit: 3,\n}";

        assert_eq!(of_failure(text), "Error: too heavy\nlimit: 3");
    }

    #[test]
    fn a_go_panic_keeps_its_message() {
        let text = "=== RUN   TestBox\n    box_test.go:9: got 4\n--- FAIL: TestBox (0.01s)\n\
                    panic: no lid\n\ngoroutine 7 [running]:\nbox.Close(0xc000012345)\n\
                    \t/go/box.go:3 +0x1d\n";

        assert_eq!(of_failure(text), "box_test.go: got 4\npanic: no lid");
    }

    #[test]
    fn a_rust_panic_loses_its_thread_and_its_backtrace() {
        let text = "thread 'box::lid' (8812) panicked at src/lib.rs:7:9:\nno lid\n\
                    stack backtrace:\n   0: core::panicking::panic\n";

        assert_eq!(of_failure(text), "thread panicked at src/lib.rs:\nno lid");
    }

    #[test]
    fn python_source_is_dropped() {
        let traceback = "  File \"a.py\", line 3, in f\n    return g()\nKeyError: 'lid'";
        let of_pytest = "def test_a():\n>       f()\nE       KeyError: 'lid'\n\na.py:3: KeyError";

        assert_eq!(of_failure(traceback), "KeyError: 'lid'");
        assert_eq!(of_failure(of_pytest), "KeyError: 'lid'");
    }

    #[test]
    fn a_checker_keeps_one_line_for_each_error() {
        let text = "a.py:5: error: Bad\n    return a\n           ^\na.py:8:3: error: Bad\n\
                    a.py:9: note: Not checked\nline 2, col 8, unused\nFound 3 errors in 1 file";

        assert_eq!(
            of_failure(text),
            "a.py: error: Bad\na.py: error: Bad\nline, col, unused"
        );
    }

    #[test]
    fn a_line_that_only_looks_like_a_frame_is_kept() {
        let text = "at least one lid (of 3)\n| lid | 3 |";

        assert_eq!(of_failure(text), text);
    }

    #[test]
    fn of_a_commands_output_only_the_errors_are_listed() {
        let output = "test lid ... ok\na.py:5: error: Bad\na.py:6: note: See there\n\
                      F401 unused\n --> b.py:1:8\nwarning: slow\n --> c.rs:2:1\nFound 2 errors";

        assert_eq!(of_output(output), "a.py: error: Bad\nb.py: F401 unused");
    }
}
