//! What the words of a goal suggest: what is measured, which way is better, and which files may
//! change.
//!
//! The lists hold the starts of words, so that "accura" finds both "accuracy" and "accurate".

use super::program::Direction;

pub const SPEED: &[&str] = &[
    "fast", "speed", "slow", "quick", "time", "runtime", "duration", "latency", "perf", "memory",
];
pub const QUALITY: &[&str] = &[
    "accura",
    "precision",
    "recall",
    "f1",
    "score",
    "auc",
    "bleu",
    "quality",
];
pub const LOSS: &[&str] = &["loss", "perplexity", "rmse", "mse"];
const DECREASE: &[&str] = &[
    "reduc", "lower", "minimi", "decreas", "fewer", "less", "shrink", "cut", "smaller",
];
const INCREASE: &[&str] = &["increas", "raise", "maximi", "higher", "more", "boost"];

const TESTS: &[&str] = &["coverage", "test", "suite", "pytest"];
const FAULTS: &[&str] = &["error", "warning", "violation"];

/// What follows one of these words is a condition, as in "faster, without breaking the tests".
const CONDITIONS: &[&str] = &["without", "while", "keeping", "but"];

pub const ALL_PYTHON_FILES: &str = "**/*.py";

/// A goal that mentions one of the words may change the files that match the patterns.
struct ScopeRule {
    words: &'static [&'static str],
    patterns: &'static [&'static str],
}

const SCOPE_RULES: &[ScopeRule] = &[
    ScopeRule {
        words: TESTS,
        patterns: &[
            "tests/**/*.py",
            "test/**/*.py",
            "testing/**/*.py",
            "**/test_*.py",
            "**/*_test.py",
        ],
    },
    ScopeRule {
        words: &["config", "setting", "hyperparam"],
        patterns: &["**/*.yaml", "**/*.yml", "**/*.json"],
    },
    ScopeRule {
        words: &["neural", "model", "train", "accura", "loss"],
        patterns: &[
            "**/model*.py",
            "**/models/**/*.py",
            "**/net*.py",
            "**/train*.py",
        ],
    },
    ScopeRule {
        words: &["prompt"],
        patterns: &["**/prompts/**", "**/*.prompt.md"],
    },
    ScopeRule {
        words: &["docs", "documentation"],
        patterns: &["**/*.md", "**/*.rst"],
    },
    ScopeRule {
        words: &["lint", "type", "typing", "mypy", "ruff", "flake8", "code"],
        patterns: &[ALL_PYTHON_FILES],
    },
];

pub struct Goal {
    /// In lower case, and without the goal's conditions.
    words: Vec<String>,
}

impl Goal {
    pub fn new(text: &str) -> Self {
        let words = text
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .enumerate()
            .take_while(|(index, word)| *index == 0 || !CONDITIONS.contains(word))
            .map(|(_, word)| word.to_owned())
            .collect();
        Self { words }
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn is_about_tests(&self) -> bool {
        self.mentions(TESTS)
    }

    /// "Faster type detection" is about speed, and "fewer type errors in the time module" is not.
    pub fn is_about_speed(&self) -> bool {
        self.mentions(SPEED) && !self.mentions(FAULTS) && !self.mentions(&["coverage"])
    }

    pub fn is_about_time(&self) -> bool {
        self.is_about_speed() && !self.mentions(&["memory"])
    }

    pub fn mentions(&self, prefixes: &[&str]) -> bool {
        self.words
            .iter()
            .any(|word| starts_with_any(word, prefixes))
    }

    pub fn direction(&self) -> Option<Direction> {
        // The first word with a direction decides, as in "lower the Brier score" and "more accuracy
        // from less data".
        for word in &self.words {
            if starts_with_any(word, QUALITY) || word == "throughput" {
                return Some(Direction::Higher);
            }
            if starts_with_any(word, DECREASE) || starts_with_any(word, LOSS) {
                return Some(Direction::Lower);
            }
        }

        // Speed is measured as a time, so "increase the speed" asks for a lower number.
        if self.mentions(SPEED) {
            return Some(Direction::Lower);
        }
        if self.mentions(INCREASE) {
            return Some(Direction::Higher);
        }
        None
    }

    /// The patterns need not match any file of the project.
    pub fn scope(&self) -> Vec<&'static str> {
        let mut patterns = Vec::new();
        for rule in SCOPE_RULES {
            if self.mentions(rule.words) {
                patterns.extend_from_slice(rule.patterns);
            }
        }
        patterns
    }
}

pub fn starts_with_any(word: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::Direction::{Higher, Lower};
    use super::Goal;

    #[test]
    fn the_direction_follows_the_first_word_that_has_one() {
        for (goal, direction) in [
            ("lower the brier score", Some(Lower)),
            ("improve the mse score", Some(Lower)),
            ("more accuracy from less data", Some(Higher)),
            ("speed up the throughput", Some(Higher)),
            ("increase the speed", Some(Lower)),
            ("make it nice", None),
        ] {
            assert_eq!(Goal::new(goal).direction(), direction, "{goal}");
        }
    }
}
