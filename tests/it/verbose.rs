//! The global flag `-v`.

use regex::Regex;

use crate::support::hub::{Hub, TOKEN};
use crate::support::library::{BREAK_FINE, FINE, HARMLESS, library, with_change};

/// The lines that tell of an experiment. Each must end in a time and the source of the result.
fn experiments(stderr: &str) -> Vec<&str> {
    let ending = Regex::new(r", \d+\.\d s, (run now|from the cache)$").unwrap();

    stderr
        .lines()
        .filter(|line| ending.is_match(line))
        .collect()
}

#[test]
fn each_experiment_is_shown_with_its_tree_tests_result_time_and_source() {
    let repo = with_change(&[], &[BREAK_FINE]);
    let tree = repo.git(&["rev-parse", "--short=7", "mine^{tree}"]);

    let first = repo.check(&["-v"]).exits(1);
    let lines = experiments(&first.err);
    assert_eq!(lines.len(), repo.starts(), "{first:?}");
    for words in ["mine", &tree, "all tests", "1 passed, 1 failed", "run now"] {
        assert!(lines[0].contains(words), "{words}: {first:?}");
    }

    let alone = format!("{FINE} alone");
    let passes_on_base = |line: &&str| line.contains(&alone) && line.contains("1 passed, 0 failed");
    assert!(lines.iter().any(passes_on_base), "{first:?}");

    let second = repo.check(&["-v"]).exits(1);
    let reused = experiments(&second.err)[0];
    for words in [&tree, "all tests", "from the cache"] {
        assert!(reused.contains(words), "{words}: {second:?}");
    }

    let quiet = repo.check(&[]).exits(1);
    assert!(experiments(&quiet.err).is_empty(), "{quiet:?}");
}

#[test]
fn requests_are_shown_from_the_second_flag_on_and_without_the_token() {
    let hub = Hub::new(library(&[]));
    hub.open(&[HARMLESS]);

    for (command, shows_requests) in [
        ("check --pr 1", false),
        ("-v --pr 1", false),
        ("-vv --pr 1", true),
        ("--verbose check --pr 1 -v", true),
        ("action --args=-vv -- check --pr 1", true),
    ] {
        let words: Vec<&str> = command.split(' ').collect();
        let ran = hub.repo.preflight(&words).exits(0);

        let has_request = ran.err.contains("/pulls/1: HTTP 200");
        assert_eq!(has_request, shows_requests, "{command}: {}", ran.err);
        assert!(!ran.err.contains(TOKEN), "{command}");
    }
}
