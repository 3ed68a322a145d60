//! The fuzz targets: each feeds arbitrary bytes to one of the project's parsers or maskers, and
//! asserts what must hold for any input.
//!
//! `ci/fuzz` runs them under libFuzzer. The tests run them on the samples in tests/fuzz, which are
//! also where the fuzzer starts.

use crate::blame::mask::mask;
use crate::blame::signature::LineCounts;
use crate::git::file_edit;
use crate::git::lines::{Replacement, Versions};
use crate::hooks::assistant::stop;
use crate::hooks::pushed;
use crate::modes::mycelium::{Fate, bank};
use crate::modes::research::command_line;
use crate::modes::research::program::Program;
use crate::runner::discipline::{junit, listing};
use crate::text::decode::Text;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 6] = [
    ("junit", junit_report),
    ("signatures", signature),
    ("hunks", hunks),
    ("programs", program),
    ("root-bank", root_bank),
    ("hook-input", hook_input),
];

/// The targets that compare two inputs get them on either side of this line.
const DIVIDER: &[u8] = b"=====\n";

fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    let position = bytes.windows(DIVIDER.len()).position(|it| it == DIVIDER);

    match position {
        Some(start) => (&bytes[..start], &bytes[start + DIVIDER.len()..]),
        None => bytes.split_at(bytes.len() / 2),
    }
}

fn junit_report(bytes: &[u8]) {
    let Ok(report) = junit::decode(bytes).and_then(|xml| junit::parse(&xml)) else {
        return;
    };

    for failure in report.cases.iter().flat_map(|case| &case.failures) {
        listing::of_failure(&failure.text);
    }
}

fn signature(bytes: &[u8]) {
    let (old, new) = halves(bytes);
    let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));

    listing::of_output(&old);
    listing::of_failure(&new);

    // What a failure has gained is in that failure, and not in the old one.
    let (old, new) = (LineCounts::of(&mask(&old)), LineCounts::of(&mask(&new)));
    let gained = new.gained_over(&old);
    assert_eq!(new.has_any(&gained), !gained.is_empty());
    assert!(!old.has_any(&gained));
}

fn hunks(bytes: &[u8]) {
    file_edit::parse_raw(bytes);

    let (old, new) = halves(bytes);
    let versions = Versions::of(old, new);
    let replacements = versions.replacements();

    let all: Vec<&Replacement> = replacements.iter().collect();
    assert_eq!(versions.apply(&[]), old);
    assert_eq!(versions.apply(&all), new);

    let every_other: Vec<&Replacement> = replacements.iter().skip(1).step_by(2).collect();
    versions.apply(&every_other);
    assert_eq!(versions.hunks(&every_other).len(), every_other.len());

    versions.follow(bytes.len() % 16);
}

fn program(bytes: &[u8]) {
    let Ok(text) = Text::decode(bytes) else {
        return;
    };
    let text = text.normalized();

    let program = Program::parse(&text);
    for (line, _reason) in &program.syntax_errors {
        assert!(*line > 0);
    }

    Program::parse(&program.render());
    let _ = command_line::expand(&text, &program.config);
    command_line::last_number(&text);
}

fn root_bank(bytes: &[u8]) {
    let Ok(text) = Text::decode(bytes) else {
        return;
    };
    let text = text.normalized();

    for entry in bank::entries(&text) {
        entry.to_suspect();

        let struck = bank::strike(&text, &entry.name, Fate::Promoted, "today");
        assert!(struck.is_some_and(|struck| struck.len() > text.len()));
    }
}

fn hook_input(bytes: &[u8]) {
    let _ = stop::Event::read(bytes);

    let input = String::from_utf8_lossy(bytes);
    if let Ok(updates) = pushed::from_stdin(&input) {
        assert!(updates.len() <= input.lines().count());
    }
}

/// The function that libFuzzer calls with each input. The variable `FUZZ_TARGET` names the target.
///
/// # Safety
///
/// `data` must point to `size` bytes.
#[cfg(fuzzing)]
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
unsafe extern "C" fn test_one_input(data: *const u8, size: usize) -> i32 {
    static CHOSEN: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
        let found = TARGETS.iter().find(|(name, _)| *name == wanted);
        found.expect("FUZZ_TARGET must name a target").1
    });

    // SAFETY: libFuzzer passes a buffer of that size, which it leaves alone during the call.
    CHOSEN(unsafe { std::slice::from_raw_parts(data, size) });
    0
}

#[test]
fn every_target_holds_on_its_samples() {
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz");

    for (name, target) in TARGETS {
        let samples: Vec<_> = std::fs::read_dir(top.join(name)).unwrap().collect();
        assert!(!samples.is_empty(), "{name} has no samples");

        for sample in samples {
            target(&std::fs::read(sample.unwrap().path()).unwrap());
        }
    }
}
