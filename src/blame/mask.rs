//! Takes out of a failure's message what varies between two runs that fail in the same way.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// Each pattern, with what stands in for it.
static VARYING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    vec![
        (text::pattern(r"\b0x[0-9a-fA-F]{6,}"), "<address>"),
        (text::pattern(r"\bline \d+"), "line <n>"),
        (text::pattern(r"(\.\w+):\d+(?::\d+)?"), "$1:<n>"),
    ]
});

pub fn mask(message: &str) -> String {
    let mut masked = text::without_colour(message);
    for (pattern, stand_in) in VARYING.iter() {
        masked = pattern.replace_all(&masked, *stand_in).into_owned();
    }

    masked
}
