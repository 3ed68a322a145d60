//! Shares the arguments after `--` out among several projects.
//!
//! Their paths start at the top of the repository, as ids do, while pytest starts in a project.

use std::path::Path;

use crate::python::layout;

/// The arguments for the project in `folder`, which is one of `all`. `None` if they name tests,
/// and all of those belong to other projects.
pub fn for_project(
    args: &[String],
    folder: &str,
    all: &[String],
    checkout: &Path,
) -> Option<Vec<String>> {
    let all: Vec<&str> = all.iter().map(String::as_str).collect();
    if all.len() == 1 {
        return Some(args.to_vec());
    }

    let mut options = Vec::new();
    let mut own_paths = Vec::new();
    let mut names_tests = false;
    let mut names_whole_project = false;

    let mut previous = "";
    for arg in args {
        let is_path = !arg.starts_with('-') && !may_take_a_value(previous);
        previous = arg;
        if !is_path {
            options.push(arg.clone());
            continue;
        }

        names_tests = true;
        let (path, test) = arg.split_at(arg.find("::").unwrap_or(arg.len()));
        let relative = Path::new(path).strip_prefix(checkout).ok();
        let path = layout::normalize(relative.and_then(Path::to_str).unwrap_or(path));

        let holds = |project: &str| project == path || layout::is_below(project, &path);
        let owner = layout::innermost(&all, &path);
        if holds(folder) {
            names_whole_project = true;
        } else if owner == Some(folder) {
            own_paths.push(format!("{}{test}", layout::relative_to(&path, folder)));
        } else if owner.is_none() && !all.iter().any(|project| holds(project)) {
            // Each project may have such a path. If one does not, pytest says so.
            own_paths.push(arg.clone());
        }
    }

    if names_whole_project || !names_tests {
        return Some(options);
    }
    if own_paths.is_empty() {
        return None;
    }
    // At the end, a path could become the value of an option such as `--cov`.
    Some([own_paths, options].concat())
}

/// Plugins add options of their own, so any word that is not known to stand alone may take one.
fn may_take_a_value(word: &str) -> bool {
    let Some(name) = word.strip_prefix('-') else {
        return false;
    };

    let is_known_switch = name == "-" || name.chars().all(|letter| "lqsvx".contains(letter));
    !is_known_switch && !name.contains('=')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments of `api`, `libs/core` and `libs/ui`, with "-" for a project that is not run.
    fn shares(line: &str) -> Vec<String> {
        let args: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        let all = ["api", "libs/core", "libs/ui"].map(str::to_owned);

        all.iter()
            .map(|folder| for_project(&args, folder, &all, Path::new("/checkout")))
            .map(|share| share.map_or("-".to_owned(), |words| words.join(" ")))
            .collect()
    }

    #[test]
    fn a_path_goes_to_the_project_that_holds_it() {
        assert_eq!(
            shares("-x ./api/test_a.py::test_b[a//b] /checkout/libs/ui/tests"),
            ["test_a.py::test_b[a//b] -x", "-", "tests -x"]
        );
    }

    #[test]
    fn a_folder_stands_for_the_projects_in_it() {
        assert_eq!(shares("libs libs/ui/tests -q"), ["-", "-q", "-q"]);
        assert_eq!(shares("api/"), ["", "-", "-"]);
        assert_eq!(shares("."), ["", "", ""]);
    }

    #[test]
    fn the_value_of_an_option_leaves_no_project_out() {
        for line in ["-k api", "--cov api", "--cov=api", "tests/unit", ""] {
            assert_eq!(shares(line), [line; 3]);
        }
    }
}
