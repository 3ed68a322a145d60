//! The text of a metric or guard command, and the number that it prints.

use std::sync::LazyLock;

use regex::Regex;

use super::program::Block;
use crate::text::pattern;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<[^<>]*>$|(?:^|\s)<[A-Za-z](?:[\w -]*\w)?>(?:\s|$)"));
static BRACES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[^}]*\}|\{\{|\}\}|\{([A-Za-z_][A-Za-z0-9_]*)\}"));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:\B-)?(?:(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\b(?i:nan|inf|infinity)\b)")
});

pub fn is_placeholder(command: &str) -> bool {
    PLACEHOLDER.is_match(command)
}

/// The command with Config's values filled in, and the names that Config lacks.
pub fn expand(command: &str, config: &Block) -> (String, Vec<String>) {
    let (mut unknown, mut open_escapes) = (Vec::new(), 0);
    let expanded = BRACES.replace_all(command, |found: &regex::Captures<'_>| match (&found[0], found.get(1)) {
        ("{{", _) => {
            open_escapes += 1;
            "{".to_owned()
        }
        // Alone, it is the end of two nested blocks, as in awk.
        ("}}", _) if open_escapes > 0 => {
            open_escapes -= 1;
            "}".to_owned()
        }
        (whole, Some(name)) => config.text(&name.as_str().to_lowercase()).unwrap_or_else(|| {
            unknown.push(name.as_str().to_owned());
            whole.to_owned()
        }),
        (whole, None) => whole.to_owned(),
    });
    (expanded.into_owned(), unknown)
}

/// The last number, and its line. After `loss: nan`, an earlier number must not stand in.
pub fn last_number(stdout: &str) -> Option<(f64, String)> {
    let plain = COLOUR.replace_all(stdout, "");
    let (number, line) = plain.lines().rev().find_map(|line| Some((NUMBER.find_iter(line).last()?, line)))?;
    Some((number.as_str().parse().ok().filter(|number: &f64| number.is_finite())?, line.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces() {
        let mut config = Block::default();
        config.set("size", 3);
        let (command, unknown) = expand("run {size} ${size} {{size}} awk '{if (a) {b++}}' {nope} {}", &config);
        assert_eq!(
            (command.as_str(), unknown),
            ("run 3 ${size} {size} awk '{if (a) {b++}}' {nope} {}", vec!["nope".to_owned()])
        );
    }

    #[test]
    fn numbers() {
        for (stdout, number) in [
            ("a 1\nb: -2.5e-1s\ndone\n", Some(-0.25)),
            ("run-3", Some(3.0)),
            ("\x1b[32m87%\x1b[0m", Some(87.0)),
            ("epoch 3 loss nan", None),
            ("info", None),
            ("took .5", Some(0.5)),
        ] {
            assert_eq!(last_number(stdout).map(|(number, _)| number), number, "{stdout}");
        }
    }

    #[test]
    fn placeholders() {
        assert_eq!(
            ["<metric command>", "run <script>", "sort <in >out", "grep '<td>' a"].map(is_placeholder),
            [true, true, false, false]
        );
    }
}
