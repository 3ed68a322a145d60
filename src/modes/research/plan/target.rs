//! Finds the number in a goal that the metric is to reach.

use std::sync::LazyLock;

use regex::Regex;

use crate::modes::research::goal::{Goal, LOSS, QUALITY, starts_with_any};
use crate::modes::research::timing::Unit;
use crate::text::pattern;

/// A word, a number or a sign. The digits in `f1` and `flake8` are part of the word.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\p{L}[\w]*|[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)*|[%<>=≤≥×]"));

/// A number after one of these is what the goal asks for.
const LEADS_TO_TARGET: &[&str] = &[
    "to", "under", "below", "above", "over", "least", "most", "than", "reach", "within", "target",
    "<", ">", "=", "≤", "≥",
];

/// A number after one of these is a difference, a starting point or a name.
const LEADS_ELSEWHERE: &[&str] = &["by", "from", "python", "version", "issue", "top"];

/// A number before one of these is a ratio to the baseline, which is not known yet.
const COMPARISONS: &[&str] = &[
    "x", "×", "times", "faster", "quicker", "less", "fewer", "more", "lower", "higher", "better",
];

/// `metric_unit` is the unit in which the metric gives a time, if that is known.
pub fn in_goal(goal_text: &str, metric_unit: Option<Unit>) -> Option<f64> {
    let text = goal_text.to_lowercase();
    let tokens: Vec<&str> = TOKEN.find_iter(&text).map(|token| token.as_str()).collect();
    let token_at = |index: usize| tokens.get(index).copied().unwrap_or_default();

    for (index, token) in tokens.iter().enumerate() {
        if !token.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let Ok(value) = token.replace(',', "").parse::<f64>() else {
            continue;
        };

        let before = index.checked_sub(1).map_or("", token_at);
        let unit = Unit::named(token_at(index + 1));
        let is_percent = matches!(token_at(index + 1), "%" | "percent");
        let has_unit = unit.is_some() || is_percent;
        let after = token_at(index + 1 + usize::from(has_unit));

        let is_share_of_time = is_percent && Goal::new(goal_text).is_about_time();
        if LEADS_ELSEWHERE.contains(&before) || COMPARISONS.contains(&after) || is_share_of_time {
            continue;
        }

        // Any other number is a size, as in "sort 1000 rows faster".
        let is_target = LEADS_TO_TARGET.contains(&before)
            || has_unit
            || value == 0.0
            || after.is_empty()
            || starts_with_any(after, QUALITY)
            || starts_with_any(after, LOSS);
        if !is_target || !value.is_finite() {
            continue;
        }

        return match (unit, metric_unit) {
            (Some(unit), Some(wanted)) => Some(unit.convert(value, wanted)),
            _ => Some(value),
        };
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{Unit, in_goal};

    #[test]
    fn a_number_is_the_target_unless_it_is_a_size_or_a_ratio() {
        for (goal, target) in [
            ("raise the coverage to 90%", Some(90.0)),
            ("raise the coverage from 60% to 85.5%.", Some(85.5)),
            ("95% coverage on Python 3.12", Some(95.0)),
            ("0.9 f1 score", Some(0.9)),
            ("fewer than 1,000 flake8 errors", Some(1000.0)),
            ("parse 500 rows in under 0.3s", Some(300.0)),
            ("raise the coverage by 5%", None),
            ("make it 2x faster", None),
            ("make it 20% faster", None),
            ("cut the run time 20%", None),
            ("sort 1000 rows faster", None),
            ("fix 10 lint errors", None),
            ("lower the p95 latency", None),
        ] {
            assert_eq!(in_goal(goal, Some(Unit::MILLISECOND)), target, "{goal}");
        }
    }
}
