//! The text on either side of a metric or guard command: the `{name}` substitutions in it, and the
//! number that it prints.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::program::Fields;
use crate::text::{pattern, without_colour};

/// `{name}` and doubled braces. The shell's `${name}` is matched too, so that it is passed over.
static SUBSTITUTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{[^}]*\}|\{\{|\}\}|\{([A-Za-z_][A-Za-z0-9_]*)\}"));

/// One brace, or the shell's `${name}`.
static BRACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{[^}]*\}|\{|\}"));

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    // The dash in `run-3` is no minus sign.
    let sign = r"(?:\B-)?";
    let whole = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+\b|[0-9]+)";
    let fraction = r"\.[0-9]+";
    let exponent = r"(?:[eE][+-]?[0-9]+)?";
    let not_finite = r"\b(?i:nan|inf|infinity)\b";
    pattern(&format!(
        "{sign}(?:(?:{whole}(?:{fraction})?|{fraction}){exponent}|{not_finite})"
    ))
});

#[derive(Debug)]
pub struct Expansion {
    pub command: String,
    /// The names that Config lacks. They stay in the command as they were written.
    pub unknown_names: Vec<String>,
}

/// One value of the metric.
#[derive(Debug)]
pub struct Reading {
    pub value: f64,
    /// The line of output that held it.
    pub line: String,
}

/// Fills in each `{name}` from Config, and turns doubled braces into single ones.
pub fn expand(command: &str, config: &Fields) -> Expansion {
    let mut unknown_names = Vec::new();
    let mut open_escapes = 0;

    let expanded = SUBSTITUTION.replace_all(command, |found: &Captures<'_>| {
        if let Some(name) = found.get(1) {
            if let Some(value) = config.text(&name.as_str().to_lowercase()) {
                return value;
            }
            unknown_names.push(name.as_str().to_owned());
        }

        match &found[0] {
            "{{" => {
                open_escapes += 1;
                "{".to_owned()
            }
            // Without a `{{` before it, `}}` closes two nested blocks, as in awk.
            "}}" if open_escapes > 0 => {
                open_escapes -= 1;
                "}".to_owned()
            }
            other => other.to_owned(),
        }
    });

    Expansion {
        command: expanded.into_owned(),
        unknown_names,
    }
}

/// The text that [`expand`] turns into exactly this command.
pub fn escape_braces(command: &str) -> String {
    let mut depth = 0;
    let escaped = BRACE.replace_all(command, |found: &Captures<'_>| match &found[0] {
        "{" => {
            depth += 1;
            "{{".to_owned()
        }
        "}" if depth > 0 => {
            depth -= 1;
            "}}".to_owned()
        }
        other => other.to_owned(),
    });
    escaped.into_owned()
}

/// The last number of the output. If that is `nan` or `inf` there is no reading, since the number
/// before it would be something else, such as the epoch.
pub fn last_number(stdout: &str) -> Option<Reading> {
    let plain = without_colour(stdout);

    for line in plain.lines().rev() {
        let Some(number) = NUMBER.find_iter(line).last() else {
            continue;
        };

        // Commas group thousands, except in a row of values that commas separate.
        let is_in_row = line[..number.start()].ends_with(',');
        let digits = if is_in_row {
            number.as_str().rsplit(',').next()?.to_owned()
        } else {
            number.as_str().replace(',', "")
        };

        let value: f64 = digits.parse().ok()?;
        if !value.is_finite() {
            return None;
        }
        return Some(Reading {
            value,
            line: line.trim().to_owned(),
        });
    }

    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_in(stdout: &str) -> Option<f64> {
        last_number(stdout).map(|reading| reading.value)
    }

    #[test]
    fn only_names_in_single_braces_are_filled_in() {
        let mut config = Fields::default();
        config.set("size", 3);

        let expansion = expand(
            "run {size} ${size} {{size}} awk '{if (a) {b++}}' {nope} {}",
            &config,
        );

        assert_eq!(
            expansion.command,
            "run 3 ${size} {size} awk '{if (a) {b++}}' {nope} {}"
        );
        assert_eq!(expansion.unknown_names, ["nope"]);
    }

    #[test]
    fn an_escaped_command_expands_to_itself() {
        for command in [
            "echo ${HOME} {name} {{x}}",
            "awk '{if (a) {print}}' ${name}",
            "} {} ${a:-b}}",
        ] {
            let expansion = expand(&escape_braces(command), &Fields::default());

            assert_eq!(expansion.command, command);
            assert!(expansion.unknown_names.is_empty());
        }
    }

    #[test]
    fn the_last_number_is_the_reading() {
        assert_eq!(value_in("a 1\nb: -2.5e-1s\ndone\n"), Some(-0.25));
        assert_eq!(value_in("run-3"), Some(3.0));
        assert_eq!(value_in("epoch 3 loss nan"), None);
        assert_eq!(value_in("info"), None);
        assert_eq!(value_in("took .5"), Some(0.5));
        assert_eq!(value_in("12,345.5 ops"), Some(12345.5));
        assert_eq!(value_in("7,3,100"), Some(100.0));
        assert_eq!(value_in("3,1000"), Some(1000.0));
    }

    #[test]
    fn a_number_is_read_through_terminal_codes() {
        assert_eq!(value_in("\x1b[32m87%\x1b[0m"), Some(87.0));
        assert_eq!(value_in("\x1b[?25l4.5\x1b[2K\x1b[1A\x1b[?25h"), Some(4.5));
    }
}
