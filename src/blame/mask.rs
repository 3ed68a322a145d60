//! Takes out of a failure's message what varies between two runs that fail in the same way.
//!
//! Ordinary numbers stay, since `3 == 4` and `3 == 5` are different failures. The runner has already
//! replaced the path of its scratch tree, which only it knows.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// Each pattern, with what stands in for it. They apply in this order.
///
/// To keep masking linear in time, an unbounded repetition must not be able to run across later
/// matches of its own pattern.
const VARYING: &[(&str, &str)] = &[
    // The marks under a line of a diff move with whatever varies in that line.
    (r"(?m)^ *\? [ \t^+-]*$\n?", ""),
    (r"Skipping [0-9]+ identical", "Skipping <n> identical"),
    // pytest shortens a long value by cutting out its middle, which can leave half a path or address.
    (r#"'/[^'\n]*\.\.\.[^'\n]*'"#, "'<path>'"),
    (r"<[^<>\n]*\.\.\.[^<>\n]*[0-9a-f]>", "<object>"),
    // The module and the enclosing function of a class change when a test moves.
    (
        r"<(?:[A-Za-z0-9_]+\.|<locals>\.)*([A-Za-z0-9_]+) object at 0x[0-9a-fA-F]+>",
        "<$1 object>",
    ),
    (r"\b0x[0-9a-fA-F]{6,}", "<address>"),
    (r"\bid='[0-9]{6,}'", "id='<address>'"),
    // pytest names a test's folder after the test, and numbers it.
    (
        r#"pytest-(?:of-[A-Za-z0-9_.@-]{1,64}/pytest-[0-9]+|temp)(?:/popen-gw[0-9]+)?(?:/[^/\s'":,)]+)?"#,
        "<temporary>",
    ),
    (r"\bpytest-[0-9]+/", "pytest-<n>/"),
    (
        r"\btmp[a-z0-9_]{8}\b|\.tmp[A-Za-z0-9]{6}\b|\btmp\.[A-Za-z0-9]{10}\b",
        "<temporary>",
    ),
    // Python ends the name of a temporary file with eight random characters, whatever its prefix.
    (r"(/tmp/|/T/)[A-Za-z0-9_.-]*[a-z0-9_]{8}\b", "$1<temporary>"),
    (
        r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
        "<uuid>",
    ),
    (
        r"\b[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?)?",
        "<time>",
    ),
    (
        r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [A-Za-z0-9 ]{6,12} )?[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?\b",
        "<time>",
    ),
    (r"\b(datetime|date|time)\([0-9]+(?:, [0-9]+)+", "$1(<time>"),
    (
        r"\btimedelta\([a-z0-9=, -]*microseconds=[0-9]+\)",
        "timedelta(<duration>)",
    ),
    // Seconds since 1970, from 2017 to 2039.
    (r"\b(?:1[5-9]|2[01])[0-9]{8}\.[0-9]+\b", "<time>"),
    (
        r"\b[0-9]+\.[0-9]+ ?(?:[nuµm]?s|secs?|seconds?)\b|\b[0-9]+ ?[nuµm]s\b",
        "<duration>",
    ),
    (
        r"(?i)\b(pid|process|port|thread)([ =:#-]+)[0-9]+\b",
        "$1$2<n>",
    ),
    (
        r"(localhost|\b[0-9]{1,3}(?:\.[0-9]{1,3}){3}|\[::1?\])(:|', )[0-9]{4,5}\b",
        "$1$2<n>",
    ),
    (r"\bgw[0-9]+\b", "gw<n>"),
    (
        r#"(\bline|lineno|line_number)(['"]? ?[ =:] ?)[0-9]+"#,
        "$1$2<n>",
    ),
    (r"(\.[A-Za-z][A-Za-z0-9]*):[0-9]+(?::[0-9]+)?", "$1:<n>"),
    (r"(\.[A-Za-z][A-Za-z0-9]*)\([0-9]+,[0-9]+\)", "$1:<n>"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    VARYING
        .iter()
        .map(|(pattern, stand_in)| (compile(pattern), *stand_in))
        .collect()
});

/// A hash or a token, unless it turns out to be all digits.
static LONG_HEX: LazyLock<Regex> = LazyLock::new(|| compile(r"\b[0-9a-f]{12,}\b"));

/// With Unicode's word boundaries, one accent in a message would turn the fast matcher off.
fn compile(pattern: &str) -> Regex {
    text::pattern(&pattern.replace(r"\b", r"(?-u:\b)"))
}

pub fn mask(message: &str) -> String {
    let mut masked = text::without_colour(message);
    for (pattern, stand_in) in PATTERNS.iter() {
        masked = pattern.replace_all(&masked, *stand_in).into_owned();
    }

    mask_long_hex(&masked)
}

fn mask_long_hex(message: &str) -> String {
    let masked = LONG_HEX.replace_all(message, |found: &regex::Captures<'_>| {
        let word = &found[0];
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        if is_number { word } else { "<hex>" }.to_owned()
    });

    masked.into_owned()
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn what_varies_between_like_runs_is_masked() {
        for (one, other) in [
            (
                "<a.b.Cart object at 0x7f12ab34cd50>",
                "<c.test_x.<locals>.Cart object at 0x7f99ab34c000>",
            ),
            (
                "<function f at 0x7f12ab34cd50>",
                "<function f at 0x7f99ab34c000>",
            ),
            (
                "[<test_a.Cart...f12ab34cd50>]",
                "[<test_a.Cart...f99ab34c000>]",
            ),
            (
                "<Mock name='db' id='140231'>",
                "<Mock name='db' id='139877'>",
            ),
            (
                "'/tmp/pytest-of-me/pytest-7/test_a0/x.txt'",
                "'/tmp/pytest-of-me/pytest-12/popen-gw1/test_b3/x.txt'",
            ),
            (
                "'/tmp/pytest-...7/test_a0/x'",
                "'/tmp/pytest-...2/test_a0/x'",
            ),
            ("/var/tmpk3_9xq1z/out", "/var/tmp0aa7bmw2/out"),
            ("/tmp/build-k3_9xq1z/out", "/tmp/build-0aa7bmw2/out"),
            ("at 2024-01-02T03:04:05.678+01:00", "at 2025-11-12 13:14:15"),
            ("Mon Jan  1 03:04:05 2024", "Tue Feb 13 13:14:15 2024"),
            (
                "datetime.datetime(2024, 1, 2, 3, 4, 5, 6)",
                "datetime.datetime(2024, 1, 2, 3, 5)",
            ),
            ("assert 1767225600.25 < 5", "assert 1767225611.5 < 5"),
            ("took 0.52s, then 13 ms", "took 11.3s, then 7 ms"),
            (
                "id 123e4567-e89b-12d3-a456-426614174000",
                "id 00000000-aaaa-4bbb-8ccc-dddddddddddd",
            ),
            ("token 9f86d081884c7d65", "token 2c26b46b68ffc68f"),
            ("pid 4312 on port=50123", "pid 77 on port=41000"),
            (
                "http://127.0.0.1:50123/a ('127.0.0.1', 50123)",
                "http://127.0.0.1:41000/a ('127.0.0.1', 41000)",
            ),
            (
                "File \"a.py\", line 3\na.py:3:9: bad",
                "File \"a.py\", line 14\na.py:14:2: bad",
            ),
            ("lineno : 3, {'line': 4}", "lineno : 13, {'line': 14}"),
            ("a.ts(3,9): error", "a.ts(14,2): error"),
            ("  - ab\n  ?  ^\n  + ac", "  - ab\n  ? ^^\n  + ac"),
            ("\x1b[31mred\x1b[0m", "red"),
        ] {
            assert_eq!(mask(one), mask(other));
        }
    }

    #[test]
    fn what_tells_failures_apart_stays() {
        for (one, other) in [
            ("assert 3 == 4", "assert 3 == 5"),
            ("assert 0.25 == 1", "assert 0.26 == 1"),
            (
                "assert 1234567890123456 == 1",
                "assert 1234567890123457 == 1",
            ),
            ("assert 0x1f == 0", "assert 0x2f == 0"),
            ("assert '3 seconds' == ''", "assert '4 seconds' == ''"),
            ("{1.5:2}", "{1.5:3}"),
            ("version 1.2.3", "version 1.2.4"),
            (
                "<a.Cart object at 0x7f12ab34cd50>",
                "<a.Till object at 0x7f12ab34cd50>",
            ),
            (
                "/tmp/pytest-of-me/pytest-7/test_a0/x.txt",
                "/tmp/pytest-of-me/pytest-7/test_a0/y.txt",
            ),
            ("<tree>/a.py:3: bad", "<tree>/b.py:3: bad"),
        ] {
            assert_ne!(mask(one), mask(other));
        }
    }
}
