//! Turns the patterns that a goal suggests into a scope that fits the project's files.

use globset::GlobSet;

use crate::modes::research::goal::{ALL_PYTHON_FILES, Goal};
use crate::python::layout;
use crate::text::path_globs;

/// The patterns that add a tracked file to the scope; all Python files, if none does. Tests are
/// left out unless the goal is about them.
pub fn fit(patterns: &[impl AsRef<str>], goal: &Goal, tracked_paths: &[String]) -> Vec<String> {
    let mut scope = Scope::new(goal, tracked_paths);
    for pattern in patterns {
        scope.add(pattern.as_ref());
    }

    if scope.patterns.is_empty() {
        scope.add(ALL_PYTHON_FILES);
    }
    scope.patterns
}

struct Scope<'a> {
    patterns: Vec<String>,
    /// The files that may be in the scope, and that no pattern matches yet.
    unmatched: Vec<&'a str>,
    /// The files that must stay outside it.
    excluded: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    fn new(goal: &Goal, tracked_paths: &'a [String]) -> Self {
        let may_edit_tests = goal.is_about_tests();
        let (unmatched, excluded) = tracked_paths
            .iter()
            .map(String::as_str)
            .partition(|path| may_edit_tests || !layout::is_test_code(path));

        Self {
            patterns: Vec::new(),
            unmatched,
            excluded,
        }
    }

    /// A scope has no way to say "but not", so a pattern that matches an excluded file is replaced
    /// by narrower ones.
    fn add(&mut self, pattern: &str) {
        let Ok(whole) = path_globs(&[pattern]) else {
            return;
        };
        let mut wanted = self.unmatched.clone();
        wanted.retain(|path| whole.is_match(path));

        while let Some(path) = wanted.first().copied() {
            let Some((narrowed, glob)) = self.widest_for(path, pattern) else {
                wanted.remove(0);
                continue;
            };

            wanted.retain(|path| !glob.is_match(path));
            self.unmatched.retain(|path| !glob.is_match(path));
            self.patterns.push(narrowed);
        }
    }

    /// The widest form of the pattern that matches `path` and no excluded file.
    fn widest_for(&self, path: &str, pattern: &str) -> Option<(String, GlobSet)> {
        let mut forms = vec![pattern.to_owned()];

        if let Some(rest) = pattern.strip_prefix("**/") {
            let mut folders: Vec<&str> = layout::folders_above(path).collect();
            folders.reverse();
            for folder in folders {
                forms.push(layout::join(&globset::escape(folder), pattern));
            }
            forms.push(layout::join(&globset::escape(layout::parent(path)), rest));
        }
        forms.push(globset::escape(path));

        forms.into_iter().find_map(|form| {
            let glob = path_globs(&[&form]).ok()?;
            let fits = glob.is_match(path) && !self.excluded.iter().any(|it| glob.is_match(it));
            fits.then_some((form, glob))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope_for(goal: &str, paths: &[&str]) -> Vec<String> {
        let goal = Goal::new(goal);
        let paths: Vec<String> = paths.iter().map(ToString::to_string).collect();
        fit(&goal.scope(), &goal, &paths)
    }

    #[test]
    fn tests_are_left_out_unless_the_goal_is_about_them() {
        let paths = [
            "api/tests/test_a.py",
            "api/views.py",
            "conftest.py",
            "setup.py",
            "shop/deep/price.py",
        ];
        let without_tests = ["api/*.py", "setup.py", "shop/**/*.py"];

        assert_eq!(scope_for("faster", &paths), without_tests);
        assert_eq!(
            scope_for("faster, but keep the tests", &paths),
            without_tests
        );
        assert_eq!(scope_for("faster tests", &paths), ["**/test_*.py"]);
        assert_eq!(scope_for("faster", &["a.py"]), ["**/*.py"]);
    }
}
