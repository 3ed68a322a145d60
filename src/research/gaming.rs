//! Changes that improve the number without improving the project.

use std::sync::LazyLock;

use regex::Regex;

use super::site::{Change, Runner, Site};
use crate::blame::{Lab, silenced};
use crate::error::Result;
use crate::gate::notes::could_silence;
use crate::git::compose::Composer;
use crate::lab::suite::Suite;
use crate::lab::{Bench, Names};
use crate::research::compute::Place;
use crate::scratch::layout;
use crate::text::{pattern, some_of};

const INTERPRETERS: [&str; 12] =
    ["python", "pypy", "sh", "bash", "zsh", "node", "ruby", "perl", "Rscript", "source", ".", "run"];
const PREFIXES: [&str; 5] = ["env", "time", "exec", "nice", "uv"];

static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\b(?:def|fn|func)\s+((?i:test)\w*)|#\[test\]\s*fn\s+(\w+)|\b(?:it|test)\(\s*['"`]([^'"`]+)"#)
});

/// The files that a command line runs, as opposed to those that it only reads. They need not exist.
pub fn scripts_of(command: &str) -> Vec<String> {
    let (mut scripts, mut folder) = (Vec::new(), String::new());
    for part in command.split([';', '|', '&', '\n', '(', ')', '`']) {
        let words = shlex::split(part).unwrap_or_else(|| part.split_whitespace().map(str::to_owned).collect());
        let is_launcher = |word: &str| {
            !word.starts_with("./")
                && INTERPRETERS.contains(
                    &layout::file_name(word)
                        .trim_end_matches(|c: char| c.is_ascii_digit() || (c == '.' && word != ".")),
                )
        };
        let program = words.iter().position(|word| {
            !word.contains('=') && !word.starts_with('-') && !PREFIXES.contains(&word.as_str()) && !is_launcher(word)
        });
        let Some(at) = program else { continue };
        let found = match (words[at].as_str(), at.checked_sub(1).map(|before| words[before].as_str())) {
            ("cd", _) => {
                folder = words
                    .get(at + 1)
                    .map(|name| format!("{}/", name.trim_matches('/').trim_start_matches("./")))
                    .unwrap_or_default();
                continue;
            }
            ("make", _) => vec!["Makefile".to_owned()],
            (module, Some("-m")) => ["", "src/"]
                .iter()
                .flat_map(|root| {
                    [".py", "/__main__.py"].map(|ending| format!("{root}{}{ending}", module.replace('.', "/")))
                })
                .collect(),
            (file, _) => vec![file.trim_start_matches("./").to_owned()],
        };
        scripts.extend(found.into_iter().map(|script| format!("{folder}{script}")));
    }
    scripts
}

/// The tests of the baseline that the change removes or stops from counting.
pub fn lost_tests(site: &Site<'_>, runner: &Runner, change: &Change) -> Result<Option<String>> {
    let store = &site.gate.store;
    let edits = store.edits(&site.head.tree, &[&change.commit.tree])?.concat();
    if !could_silence(store, &site.head, &change.commit, &edits)? {
        return Ok(None);
    }
    let can_ask_pytest =
        runner.place == Place::Local && !site.policy.pytest.is_off && site.workshop.require_pytest().is_ok();
    let mut lost = if can_ask_pytest { by_running(site, runner, change)? } else { None };
    if lost.is_none() {
        let names = |commit| -> Result<Vec<String>> {
            let sources = edits
                .iter()
                .filter(|edit| layout::is_test_code(&edit.path))
                .map(|edit| store.file(commit, &edit.path))
                .collect::<Result<Vec<_>>>()?;
            let text =
                String::from_utf8_lossy(&sources.into_iter().flatten().collect::<Vec<_>>().join(&b'\n')).into_owned();
            Ok(TEST_NAME
                .captures_iter(&text)
                .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
                .collect())
        };
        let kept = names(&change.commit)?;
        lost = Some(names(&site.head)?.into_iter().filter(|name| !kept.contains(name)).collect());
    }
    Ok(lost.filter(|lost| !lost.is_empty()).map(|lost| format!("it removes or skips {}", some_of(&lost, 3))))
}

/// As the gate finds silenced tests; `None` if pytest runs nothing on the baseline.
fn by_running(site: &Site<'_>, runner: &Runner, change: &Change) -> Result<Option<Vec<String>>> {
    let mut policy = site.policy.clone();
    policy.disciplines.clear();
    let suite =
        Suite::new(Site::workshop(site.gate, &policy, &site.head)?, &policy, &[], Some(runner.timeout.max(60)))?;
    let composer = Composer::new(&site.gate.store, site.head.clone(), vec![change.commit.id.clone()], Some(0));
    let mut bench = Bench::new(
        composer,
        suite,
        Names { base: Some("the baseline".into()), changes: vec!["the change".into()] },
        1,
        true,
    );
    if bench.full(&[], 0)?.ran_no_test() {
        return Ok(None);
    }
    silenced::by_change(&mut bench, 0).map(Some)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_script_is_what_runs_and_not_what_is_read() {
        for (command, script) in [
            ("python3.12 -u ./bench.py data.csv", "bench.py"),
            ("cd ml && A=1 uv run python -m tools.eval", "ml/tools/eval.py"),
            ("make x | tail -1", "Makefile"),
            ("./run", "run"),
        ] {
            let scripts = super::scripts_of(command);
            assert!(scripts.contains(&script.to_owned()) && !scripts.contains(&"data.csv".to_owned()), "{scripts:?}");
        }
        assert_eq!(super::scripts_of("wc -l big.py"), ["wc"]);
    }
}
