//! The text of a metric or guard command, and the number that it prints.

use std::sync::LazyLock;

use regex::Regex;

use super::program::Block;
use crate::text::pattern;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^<[^<>]*>$|(?:^|\s)<[A-Za-z](?:[\w -]*\w)?>(?:\s|$)"));
static BRACES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{[^}]*\}|\{\{|\}\}|\{([A-Za-z_][A-Za-z0-9_]*)\}"));
static SINGLE_BRACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[^}]*\}|\{|\}"));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:\B-)?(?:(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\b(?i:nan|inf|infinity)\b)",
    )
});

pub fn is_placeholder(command: &str) -> bool {
    PLACEHOLDER.is_match(command)
}

/// The command with Config's values filled in, and the names that Config lacks.
pub fn expand(command: &str, config: &Block) -> (String, Vec<String>) {
    let (mut unknown, mut open_escapes) = (Vec::new(), 0);
    let expanded = BRACES.replace_all(command, |found: &regex::Captures<'_>| {
        match (&found[0], found.get(1)) {
            ("{{", _) => {
                open_escapes += 1;
                "{".to_owned()
            }
            // Alone, it is the end of two nested blocks, as in awk.
            ("}}", _) if open_escapes > 0 => {
                open_escapes -= 1;
                "}".to_owned()
            }
            (whole, Some(name)) => {
                config
                    .text(&name.as_str().to_lowercase())
                    .unwrap_or_else(|| {
                        unknown.push(name.as_str().to_owned());
                        whole.to_owned()
                    })
            }
            (whole, None) => whole.to_owned(),
        }
    });
    (expanded.into_owned(), unknown)
}

/// The text that `expand` turns into exactly this command.
pub fn literal(command: &str) -> String {
    let mut depth = 0;
    let double = |found: &regex::Captures<'_>| match &found[0] {
        "{" => {
            depth += 1;
            "{{".to_owned()
        }
        "}" if depth > 0 => {
            depth -= 1;
            "}}".to_owned()
        }
        other => other.to_owned(),
    };
    SINGLE_BRACE.replace_all(command, double).into_owned()
}

/// The last number, and its line. After `loss: nan`, an earlier number must not stand in.
pub fn last_number(stdout: &str) -> Option<(f64, String)> {
    let plain = COLOUR.replace_all(stdout, "");
    let (number, line) = plain
        .lines()
        .rev()
        .find_map(|line| Some((NUMBER.find_iter(line).last()?, line)))?;
    // Commas group thousands, except in a row of values that commas separate.
    let is_in_row = line[..number.start()].ends_with(',');
    let digits = if is_in_row {
        number.as_str().rsplit(',').next()?.to_owned()
    } else {
        number.as_str().replace(',', "")
    };
    Some((
        digits
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())?,
        line.trim().to_owned(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces() {
        let mut config = Block::default();
        config.set("size", 3);
        let (command, unknown) = expand(
            "run {size} ${size} {{size}} awk '{if (a) {b++}}' {nope} {}",
            &config,
        );
        assert_eq!(
            (command.as_str(), unknown),
            (
                "run 3 ${size} {size} awk '{if (a) {b++}}' {nope} {}",
                vec!["nope".to_owned()]
            )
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
            ("12,345.5 ops", Some(12345.5)),
            ("7,3,100", Some(100.0)),
            ("3,1000", Some(1000.0)),
        ] {
            assert_eq!(
                last_number(stdout).map(|(number, _)| number),
                number,
                "{stdout}"
            );
        }
    }

    #[test]
    fn placeholders() {
        assert_eq!(
            [
                "<metric command>",
                "run <script>",
                "sort <in >out",
                "grep '<td>' a"
            ]
            .map(is_placeholder),
            [true, true, false, false]
        );
    }

    #[test]
    fn a_literal_command_expands_to_itself() {
        for command in [
            "echo ${HOME} {name} {{x}}",
            "awk '{if (a) {print}}' ${name}",
            "} {} ${a:-b}}",
        ] {
            assert_eq!(
                expand(&literal(command), &Block::default()),
                (command.to_owned(), vec![])
            );
        }
    }
}
