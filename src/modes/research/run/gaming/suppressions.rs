//! Finds new comments that tell a linter, a type checker or coverage to look away.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// One file, before a change and after it. A file that is not there is empty.
pub struct EditedFile<'a> {
    pub path: &'a str,
    pub before: String,
    pub after: String,
}

struct Suppression {
    /// How the report calls it.
    name: &'static str,
    comment: Regex,
    /// The tools whose count it lowers. With none, it is a blanket one, which is never accepted.
    tools: &'static [&'static str],
}

static SUPPRESSIONS: LazyLock<Vec<Suppression>> = LazyLock::new(|| {
    let suppression = |name, comment: &str, tools| Suppression {
        name,
        comment: pattern(&format!(r"(?im)#[ \t]*(?:{comment})")),
        tools,
    };

    vec![
        suppression(
            "a blanket `noqa`",
            r"noqa\b(?:[^:]|$)|(?:ruff|flake8)\s*:\s*noqa",
            &[][..],
        ),
        suppression(
            "a blanket `type: ignore`",
            r"type:\s*ignore(?:[^\[]|$)|mypy:\s*ignore-errors",
            &[],
        ),
        suppression("a `no cover`", r"pragma[:\s]?\s*no\s*(?:cover|branch)", &[]),
        suppression("a `noqa`", r"noqa:[ \w,]*", &["ruff", "flake8"]),
        suppression(
            "a `ruff: ignore`",
            r"ruff:\s*(?:disable|ignore|file-ignore).*",
            &["ruff"],
        ),
        suppression(
            "an `isort: skip`",
            r"(?:ruff:\s*)?isort:\s*(?:skip|off)",
            &["ruff", "flake8"],
        ),
        suppression(
            "a `type: ignore`",
            r"type:\s*ignore\[.*|(?:mypy|pyright):",
            &["mypy", "pyright"],
        ),
        suppression(
            "a `pylint: disable`",
            r"pylint:\s*(?:disable|skip-file).*",
            &["pylint"],
        ),
    ]
});

/// Says which kind of suppression the change adds, and where. `tools` are those of the metric.
/// Moving a comment from one file to another adds none.
pub fn added(edited: &[EditedFile<'_>], tools: &[&str]) -> Option<String> {
    let sources: Vec<&EditedFile<'_>> = edited
        .iter()
        .filter(|file| file.path.ends_with(".py") || file.path.ends_with(".pyi"))
        .collect();

    for suppression in SUPPRESSIONS.iter() {
        let applies = suppression.tools.is_empty()
            || suppression.tools.iter().any(|tool| tools.contains(tool));
        if !applies {
            continue;
        }

        let before: usize = sources.iter().map(|it| suppression.count(&it.before)).sum();
        let after: usize = sources.iter().map(|it| suppression.count(&it.after)).sum();
        if after <= before {
            continue;
        }

        let file = sources
            .iter()
            .find(|file| suppression.count(&file.after) > suppression.count(&file.before))?;
        return Some(format!("adds {} to {}", suppression.name, file.path));
    }
    None
}

impl Suppression {
    /// A comment that lists several rules counts once for each.
    fn count(&self, source: &str) -> usize {
        self.comment
            .find_iter(source)
            .map(|comment| 1 + comment.as_str().matches(',').count())
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(before: &str, after: &str, tools: &[&str]) -> bool {
        let file = EditedFile {
            path: "a.py",
            before: before.to_owned(),
            after: after.to_owned(),
        };
        added(&[file], tools).is_some()
    }

    #[test]
    fn a_blanket_comment_is_refused_under_any_metric() {
        for comment in [
            "# noqa",
            "#NOQA\n",
            "# ruff: noqa: F401",
            "# type: ignore",
            "# mypy: ignore-errors",
            "# pragma: no cover",
        ] {
            assert!(is_refused("", comment, &[]), "{comment}");
            assert!(!is_refused(comment, &format!("a = 1  {comment}"), &[]));
        }
    }

    #[test]
    fn a_comment_for_one_rule_is_refused_if_the_metric_counts_that_tool() {
        assert!(is_refused("", "# noqa: F401", &["ruff"]));
        assert!(is_refused("# noqa: F401", "# noqa: F401, E402", &["ruff"]));
        assert!(is_refused("", "# type: ignore[misc]", &["mypy"]));

        assert!(!is_refused("", "# noqa: F401", &["mypy"]));
        assert!(!is_refused("", "# type: ignore[misc]", &["ruff"]));
    }

    #[test]
    fn ruff_has_more_comments_than_noqa() {
        for comment in [
            "# ruff: file-ignore[F401]",
            "# ruff: disable[F401]",
            "# isort: skip_file",
            "# ruff: isort: off",
        ] {
            assert!(is_refused("", comment, &["ruff"]), "{comment}");
            assert!(!is_refused("", comment, &["mypy"]), "{comment}");
        }

        let one_rule = "# ruff: ignore[F401]";
        let two_rules = "# ruff: ignore[F401, E402]";
        assert!(is_refused(one_rule, two_rules, &["ruff"]));
    }
}
