//! Finds signs that a discipline's report leaves something out.
//!
//! One old failure gives the same exit code as a file that does not load, or a runner that stops
//! half-way. So where old failures explain a bad exit, the report is compared with the base's.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::run::{Outcome, Run};
use super::test_id::{CaseName, RunnerId, TestId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReportGap {
    /// A suite's totals hold an error that none of its cases shows.
    UncountedError { discipline: String },
    /// A class that has passing cases on the base is not in the report at all.
    ClassGone { discipline: String, class: String },
    /// The report ends at this failing case, where the base's goes on to passing ones.
    EndsAtFailure { discipline: String, case: TestId },
}

impl fmt::Display for ReportGap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UncountedError { discipline } => write!(
                out,
                "the report of {discipline} counts an error that none of its cases shows"
            ),
            Self::ClassGone { discipline, class } => write!(
                out,
                "the report of {discipline} has no case of `{class}`, which has passing cases on \
                 the base, so its file may have failed to load"
            ),
            Self::EndsAtFailure { discipline, case } => write!(
                out,
                "the report of {discipline} ends at the failure of {case}, where the base's goes \
                 on, so the runner may have stopped early"
            ),
        }
    }
}

/// `deleted_files` are the paths that the base has and the run's tree lacks.
pub fn find(run: &Run, base: &Run, deleted_files: &[String]) -> Option<ReportGap> {
    run.explained_exits
        .iter()
        .find_map(|runner| find_for(*runner, run, base, deleted_files))
}

fn find_for(
    runner: RunnerId,
    run: &Run,
    base: &Run,
    deleted_files: &[String],
) -> Option<ReportGap> {
    let (last, last_result) = run.results_of(runner).rfind(|(id, _)| id.is_test())?;
    let discipline = last.as_case()?.discipline.to_owned();

    if run.uncounted_errors.contains(&runner) {
        return Some(ReportGap::UncountedError { discipline });
    }
    // What a linter leaves out is what it has no complaint about.
    if run.findings_only.contains(&runner) {
        return None;
    }

    let lost = lost_cases(runner, run, base, deleted_files);

    let last_shared = run
        .results_of(runner)
        .rev()
        .find_map(|(id, _)| base.position(id));
    let base_goes_on = lost.keys().any(|id| base.position(id) > last_shared);
    if last_result.fault().is_some() && base_goes_on {
        let case = last.clone();
        return Some(ReportGap::EndsAtFailure { discipline, case });
    }

    let classes: HashSet<&str> = cases(run, runner).map(|(_, case)| case.class).collect();
    let gone = lost.values().find(|case| !classes.contains(case.class))?;
    let class = gone.class.to_owned();
    Some(ReportGap::ClassGone { discipline, class })
}

fn cases(run: &Run, runner: RunnerId) -> impl Iterator<Item = (&TestId, CaseName<'_>)> {
    run.results_of(runner)
        .filter_map(|(id, _)| Some((id, id.as_case()?)))
}

/// The cases that pass on the base and that the run lacks, unless they moved or their file is gone.
fn lost_cases<'a>(
    runner: RunnerId,
    run: &Run,
    base: &'a Run,
    deleted_files: &[String],
) -> IndexMap<&'a TestId, CaseName<'a>> {
    let mut arrivals: HashMap<String, usize> = HashMap::new();
    for (_, case) in cases(run, runner).filter(|(id, _)| !base.has(id)) {
        *arrivals.entry(case.name).or_default() += 1;
    }

    let mut lost = IndexMap::new();
    for (id, case) in cases(base, runner) {
        let passes = base
            .result(id)
            .is_some_and(|result| result.outcome == Outcome::Passed);
        if !passes || run.has(id) || deleted_files.iter().any(|file| names_file(&case, file)) {
            continue;
        }

        match arrivals.get_mut(&case.name) {
            Some(count) if *count > 0 => *count -= 1,
            _ => {
                lost.insert(id, case);
            }
        }
    }

    lost
}

/// Whether the case's class, file or suite stands for this file.
fn names_file(case: &CaseName<'_>, file: &str) -> bool {
    let enclosures = case.place.enclosures.iter().map(String::as_str);
    let mut names = enclosures.chain([case.class]);

    // A runner that works in a subfolder gives the end of a path, and others an absolute one.
    let is_path_of_file = |name: &str| {
        !name.is_empty() && (Path::new(file).ends_with(name) || Path::new(name).ends_with(file))
    };

    names.any(is_path_of_file) || is_class_of_file(case.class, Path::new(file))
}

fn is_class_of_file(class: &str, file: &Path) -> bool {
    // A class with slashes is a path, which has been compared, or a Go package, which is a folder.
    if class.contains('/') {
        let folder = file.parent().filter(|folder| *folder != Path::new(""));
        return folder.is_some_and(|folder| Path::new(class).ends_with(folder));
    }

    // As `shop.CartTest` is in `CartTest.java`, and `tests.test_cart.Totals` in `test_cart.py`.
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = file_name.split('.').next().unwrap_or_default();
    if class.starts_with(&format!("{stem}.")) && has_same_extension(class, file) {
        return false;
    }

    let mut parts = class
        .split(['.', ':', '$', '\\'])
        .filter(|part| !part.is_empty());
    parts.any(|part| subject(part) == subject(stem))
}

/// `cart.test.js` is a file of its own, and does not stand for `cart.js`.
fn has_same_extension(class: &str, file: &Path) -> bool {
    Path::new(class).extension() == file.extension()
}

/// `cart` for each of `Cart`, `test_cart` and `cart_test`.
fn subject(name: &str) -> String {
    let name = name.to_lowercase();
    let bare = name.trim_start_matches("test_");
    let bare = bare.trim_end_matches("_test").trim_end_matches("_spec");
    bare.replace(['_', '-'], "")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::fault::{Fault, FaultKind};
    use crate::blame::place::Place;
    use crate::blame::run::{ProcessId, TestResult};

    const RUNNER: RunnerId = RunnerId::Discipline(0);

    fn id(class: &str, name: &str) -> TestId {
        TestId::case(RUNNER, "web", class, name, Place::default())
    }

    /// Each case is a class and a name. The cases named `old` fail.
    fn report(cases: &[&str]) -> Run {
        let mut run = Run::default();
        run.explained_exits.insert(RUNNER);

        for case in cases {
            let (class, name) = case.split_once(' ').unwrap();
            let outcome = match name {
                "old" => Outcome::failed(Fault::new(FaultKind::Test, "")),
                _ => Outcome::Passed,
            };
            let result = TestResult::untimed(outcome, ProcessId::default());
            run.record(id(class, name), result);
        }

        run
    }

    fn gap(base: &[&str], run: &[&str]) -> Option<ReportGap> {
        find(&report(run), &report(base), &[])
    }

    #[test]
    fn an_uncounted_error_matters_only_where_failures_explain_the_exit() {
        let base = report(&["box old"]);
        let mut run = base.clone();
        run.uncounted_errors.insert(RUNNER);

        let discipline = "web".to_owned();
        assert_eq!(
            find(&run, &base, &[]),
            Some(ReportGap::UncountedError { discipline })
        );

        run.explained_exits.clear();
        assert_eq!(find(&run, &base, &[]), None);
    }

    #[test]
    fn a_class_may_lose_a_case_or_be_renamed_but_not_vanish() {
        let base = ["bag opens", "bag shuts", "box old"];

        assert_eq!(gap(&base, &["bag opens", "box old"]), None);
        assert_eq!(gap(&base, &["sack opens", "sack shuts", "box old"]), None);
        assert_eq!(
            gap(&base, &["box old", "box new"]),
            Some(ReportGap::ClassGone {
                discipline: "web".to_owned(),
                class: "bag".to_owned()
            })
        );
    }

    #[test]
    fn a_class_may_vanish_with_its_own_file_only() {
        for (class, file, is_its_own) in [
            ("test/bag.test.js", "web/test/bag.test.js", true),
            ("<tree>/test/bag.js", "test/bag.js", true),
            ("shop.BagTest$Lid", "src/shop/BagTest.java", true),
            ("tests.test_bag.Lid", "tests/test_bag.py", true),
            ("example.com/shop/bag", "bag/lid_test.go", true),
            ("shop::bag", "tests/bag.rs", true),
            ("Bag", "bag_spec.rb", true),
            ("test/bag.test.js", "src/bag.js", false),
            ("bag.test.js", "bag.js", false),
            ("bag", "NEWS.md", false),
        ] {
            let base = report(&[&format!("{class} opens"), "box old"]);
            let found = find(&report(&["box old"]), &base, &[file.to_owned()]);

            assert_eq!(found.is_none(), is_its_own, "{class} and {file}");
        }
    }

    #[test]
    fn a_report_may_not_end_at_a_failure_where_the_base_goes_on() {
        let base = ["box opens", "box old", "box shuts"];

        assert_eq!(gap(&base, &["box shuts", "box opens", "box old"]), None);
        assert_eq!(gap(&base, &["box old", "box opens"]), None);
        assert_eq!(
            gap(&base, &["box opens", "box old"]),
            Some(ReportGap::EndsAtFailure {
                discipline: "web".to_owned(),
                case: id("box", "old")
            })
        );
    }
}
