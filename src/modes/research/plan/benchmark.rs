//! Finds a project's benchmarks, and the one that a goal names.

use std::cmp::Reverse;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::modes::research::goal::Goal;
use crate::python::layout;
use crate::text::pattern;

/// Words that do not say what is measured, be they in a goal or in the name of a benchmark.
const FILLER: &str = "a all an and application app at be bench benches benchmark benchmarks better \
    by call code cut decrease down duration execution fast faster for function get improve in \
    increase is it its latency less library lower main make memory minimise minimize more ms much \
    my of on optimise optimize our overall package per percent perf performance please program \
    project py quick quicker raise reduce run runs runtime s second seconds sh slow speed speedup \
    test tests than that the this throughput time times timing to under up usage use x";

const WORD_ENDINGS: [&str; 9] = ["ations", "ation", "ing", "ers", "er", "ed", "es", "s", "e"];

/// A class at the top of a module, or a test with its indentation and its parameters.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^class\s+(?<class>\w+)|^(?<indent>[ \t]*)def\s+(?<test>test\w*)\s*\((?<parameters>[^)]*)\)",
    )
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Benchmark {
    Script {
        path: String,
    },
    /// A test that uses pytest-benchmark's fixture. `name` starts with its class, if it has one.
    Test {
        path: String,
        name: String,
    },
}

impl fmt::Display for Benchmark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Script { path } => out.write_str(path),
            Self::Test { path, name } => write!(out, "{path}::{name}"),
        }
    }
}

impl Benchmark {
    /// The stems of the words in its name that say what it measures.
    fn subject(&self) -> Vec<String> {
        match self {
            Self::Script { path } => subject_of_name(layout::file_name(path)),
            Self::Test { path, name } => {
                let function = name.rsplit("::").next().unwrap_or(name);
                let subject = subject_of_name(function);
                if subject.is_empty() {
                    return subject_of_name(layout::file_name(path));
                }
                subject
            }
        }
    }
}

/// Whether the path alone suggests a benchmark.
pub fn is_script(path: &str) -> bool {
    let name = layout::file_name(path);
    let Some(stem) = name.strip_suffix(".py").or(name.strip_suffix(".sh")) else {
        return false;
    };
    if layout::is_test_module(path) || name.starts_with('_') || name == "conftest.py" {
        return false;
    }

    let is_named_so = stem
        .split(['_', '-'])
        .any(|word| word.starts_with("bench") || matches!(word, "perf" | "performance"));
    let is_helper = matches!(stem, "common" | "utils" | "util" | "helpers" | "setup");
    let is_among_benchmarks = layout::is_benchmark_folder(layout::parent(path));

    is_named_so || (is_among_benchmarks && !is_helper)
}

/// The tests in this source that take the `benchmark` fixture.
pub fn tests_in(path: &str, source: &str) -> Vec<Benchmark> {
    let mut tests = Vec::new();
    let mut class = "";

    for definition in DEFINITION.captures_iter(source) {
        if let Some(name) = definition.name("class") {
            class = name.as_str();
            continue;
        }

        let mut parameters = definition["parameters"].split([',', ':']);
        if !parameters.any(|parameter| parameter.trim() == "benchmark") {
            continue;
        }

        let name = match &definition["indent"] {
            "" => definition["test"].to_owned(),
            _ => format!("{class}::{}", &definition["test"]),
        };
        let path = path.to_owned();
        tests.push(Benchmark::Test { path, name });
    }
    tests
}

/// The benchmark that fits the goal better than any other. `project_names` are the words that
/// stand for the whole project, such as the names of its packages.
pub fn choose<'a>(
    goal: &Goal,
    benchmarks: &'a [Benchmark],
    project_names: &[&str],
) -> Option<&'a Benchmark> {
    let wanted = Wanted::by(goal, project_names);

    let mut ranked: Vec<(Fit, &Benchmark)> = benchmarks
        .iter()
        .filter_map(|benchmark| Some((wanted.fit(&benchmark.subject())?, benchmark)))
        .collect();
    ranked.sort_by_key(|(fit, _)| Reverse(*fit));

    match ranked[..] {
        [] => {}
        [(best, _), (second, _), ..] if best == second => return None,
        [(_, benchmark), ..] => return Some(benchmark),
    }

    // A name such as `bench.py` stands for the whole project, and so does "make it faster".
    let general: Vec<&Benchmark> = benchmarks
        .iter()
        .filter(|benchmark| benchmark.subject().is_empty())
        .collect();
    let is_goal_general = wanted.subject.is_empty();

    match (benchmarks, &general[..]) {
        ([only], _) if is_goal_general => Some(only),
        ([_], [only]) => Some(only),
        (_, [only]) if is_goal_general => Some(only),
        _ => None,
    }
}

/// How well a name fits a goal. The greater fits better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    shared_words: usize,
    other_words: Reverse<usize>,
}

/// The stems of a goal's words.
struct Wanted {
    /// The words that say what is to be improved.
    subject: Vec<String>,
    /// Those, and neighbours written as one, so that "natural size" finds `naturalsize`.
    spellings: Vec<String>,
}

impl Wanted {
    fn by(goal: &Goal, project_names: &[&str]) -> Self {
        let mut subject = Vec::new();
        let mut spellings = Vec::new();

        for word in goal.words().iter().filter(|word| !is_filler(word)) {
            spellings.push(stem(word));
            if !project_names.contains(&word.as_str()) {
                subject.push(stem(word));
            }
        }
        for neighbours in goal.words().windows(2) {
            spellings.push(stem(&neighbours.concat()));
        }

        Self { subject, spellings }
    }

    /// A name fits if the goal has all its words, or if it has all of the goal's. One word in
    /// common is not enough: `parse_dates` does not measure "parse numbers".
    fn fit(&self, name: &[String]) -> Option<Fit> {
        let is_shared = |word: &&String| self.spellings.contains(word);
        let shared_words = name.iter().filter(is_shared).count();
        let other_words = name.len() - shared_words;

        let has_whole_subject =
            !self.subject.is_empty() && self.subject.iter().all(|word| name.contains(word));
        if shared_words == 0 || (other_words > 0 && !has_whole_subject) {
            return None;
        }

        Some(Fit {
            shared_words,
            other_words: Reverse(other_words),
        })
    }
}

fn subject_of_name(name: &str) -> Vec<String> {
    name.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !is_filler(word))
        .map(stem)
        .collect()
}

/// Numbers count as filler too, with or without a unit.
fn is_filler(word: &str) -> bool {
    !word.starts_with(char::is_alphabetic) || FILLER.split(' ').any(|filler| filler == word)
}

/// Cuts the ending off, so that "parse", "parser" and "parsing" are the same word.
fn stem(word: &str) -> String {
    let mut stem = WORD_ENDINGS
        .iter()
        .filter_map(|ending| word.strip_suffix(ending))
        .find(|stem| stem.len() >= 3)
        .unwrap_or(word)
        .to_owned();

    // "Formatting" has one `t` more than "format".
    let mut backwards = stem.chars().rev();
    if backwards.next() == backwards.next() {
        stem.pop();
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(goal: &str, paths: &[&str]) -> Option<String> {
        let benchmarks: Vec<Benchmark> = paths
            .iter()
            .map(|path| Benchmark::Script {
                path: (*path).to_owned(),
            })
            .collect();
        choose(&Goal::new(goal), &benchmarks, &["shop"]).map(ToString::to_string)
    }

    #[test]
    fn the_goal_names_one_of_several() {
        let paths = [
            "bench.py",
            "bench_format.py",
            "bench_format_dates.py",
            "bench_lexer_quotes.py",
            "bench_pricelist.py",
        ];

        for (goal, expected) in [
            ("speed up formatting", Some("bench_format.py")),
            ("faster date formatting", Some("bench_format_dates.py")),
            ("make shop's lexer faster", Some("bench_lexer_quotes.py")),
            ("a quicker price list", Some("bench_pricelist.py")),
            ("make shop 2x faster", Some("bench.py")),
            ("speed up the export", None),
            ("speed up the lexer for comments", None),
            ("speed up format and pricelist", None),
        ] {
            assert_eq!(chosen(goal, &paths).as_deref(), expected, "{goal}");
        }
    }

    #[test]
    fn the_only_benchmark_is_taken_unless_it_measures_something_else() {
        assert!(chosen("speed up the export", &["bench.py"]).is_some());
        assert!(chosen("make it faster", &["bench_totals.py"]).is_some());
        assert!(chosen("speed up the export", &["bench_totals.py"]).is_none());
    }

    #[test]
    fn a_test_is_a_benchmark_if_it_takes_the_fixture() {
        let source = "def test_plain(benchmark_data): ...\n\
                      class TestSums:\n    def test_long(\n self,\n benchmark: Fixture): ...\n\
                      def test_short(benchmark): ...\n";

        let ids: Vec<String> = tests_in("t.py", source)
            .iter()
            .map(ToString::to_string)
            .collect();

        assert_eq!(ids, ["t.py::TestSums::test_long", "t.py::test_short"]);
    }
}
