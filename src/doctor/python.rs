//! Examines what the tests would run with: the interpreter, pytest, imports and carried files.

use std::path::Path;

use indexmap::IndexMap;

use super::diagnosis::Diagnosis;
use crate::environment::Preparer;
use crate::environment::carry::Carried;
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::policy::Policy;
use crate::python::{layout, settings};
use crate::sys::env;
use crate::text::some_of;

pub fn examine(
    diagnosis: &mut Diagnosis,
    preparer: &Preparer<'_>,
    policy: &Policy,
    commit: &Commit,
) {
    let folders = &preparer.projects.folders;
    let about_each = |describe: &dyn Fn(&str) -> Result<String>| about_each(folders, describe);

    diagnosis.record(
        "python",
        about_each(&|folder| Ok(describe_interpreter(preparer, policy, folder))),
    );
    diagnosis.record("tests", describe_runners(preparer, policy, commit));

    let has_python = folders
        .iter()
        .all(|folder| preparer.python_of(folder).is_some());
    if !policy.pytest.is_off && has_python {
        diagnosis.record(
            "imports",
            about_each(&|folder| describe_imports(preparer, folder, commit)),
        );
    }

    diagnosis.record("carried", describe_carried(&preparer.carried));
}

/// Joins the descriptions of the projects. One that holds for all is given once.
fn about_each(folders: &[String], describe: &dyn Fn(&str) -> Result<String>) -> Result<String> {
    let mut projects_by_text: IndexMap<String, Vec<String>> = IndexMap::new();
    for folder in folders {
        let projects = projects_by_text.entry(describe(folder)?).or_default();
        projects.push(layout::describe_folder(folder));
    }

    let mut parts = Vec::new();
    for (text, projects) in &projects_by_text {
        if projects_by_text.len() == 1 {
            return Ok(text.clone());
        }
        parts.push(format!("for {}, {text}", some_of(projects, 5)));
    }
    Ok(parts.join("; "))
}

fn describe_interpreter(preparer: &Preparer<'_>, policy: &Policy, folder: &str) -> String {
    if let Some(command) = &policy.setup {
        return format!("each tree's own `.venv`, built by `{command}`");
    }

    match preparer.python_of(folder) {
        Some(python) => format!(
            "{} at `{}`, from {}",
            python.environment.version_text(),
            python.interpreter.path.display(),
            python.interpreter.source
        ),
        None => "none".to_owned(),
    }
}

fn describe_runners(preparer: &Preparer<'_>, policy: &Policy, commit: &Commit) -> Result<String> {
    let mut runners = Vec::new();
    if !policy.pytest.is_off {
        runners.push(describe_pytest(preparer, policy, commit)?);
    }
    for discipline in &policy.disciplines {
        runners.push(format!("the discipline `{}`", discipline.name));
    }

    if runners.is_empty() {
        return Err(Error::new("`pytest: false` leaves nothing to run").hint("add a discipline"));
    }
    Ok(runners.join("; "))
}

fn describe_pytest(preparer: &Preparer<'_>, policy: &Policy, commit: &Commit) -> Result<String> {
    preparer.refuse_other_language(commit)?;
    preparer.require_pytest()?;

    // pytest's settings can make a test of any Python file, so test names are not looked for.
    let paths = preparer.store.paths(commit)?;
    about_each(&preparer.projects.folders, &|folder| {
        let has_python = paths
            .iter()
            .any(|path| path.ends_with(".py") && layout::is_below(path, folder));

        // A project that was detected on the base may be gone from this commit.
        let is_detected = preparer.projects.are_several() && policy.pytest.directory.is_empty();
        if !has_python && !is_detected {
            let cause = format!(
                "no Python file is committed in {}",
                layout::describe_folder(folder)
            );
            let hint = "commit the tests, correct `pytest.directory`, or use `pytest: false` with disciplines";
            return Err(Error::new(cause).hint(hint));
        }

        let python = preparer.python_of(folder);
        Ok(
            match python.and_then(|python| python.environment.pytest.as_ref()) {
                Some(version) => format!("pytest {version}"),
                None => "pytest from `setup`".into(),
            },
        )
    })
}

fn describe_imports(preparer: &Preparer<'_>, folder: &str, commit: &Commit) -> Result<String> {
    let python = preparer.python_of(folder);
    let mut modules = Vec::new();
    for (name, path) in python.iter().flat_map(|python| &python.environment.modules) {
        modules.push(format!("`{name}` from `{path}`"));
    }
    if !modules.is_empty() {
        let listed = some_of(&modules, 6);
        return Ok(format!("redirected to the scratch tree: {listed}"));
    }

    let paths = preparer.store.paths(commit)?;
    let src = Path::new(folder).join("src");
    if has_src_layout(&paths, &src) && !extends_import_path(preparer, folder, commit, &paths)? {
        let cause = format!(
            "the project is in `{}` and is not installed, so its tests cannot import it",
            src.display()
        );
        let hint = "run `pip install -e .` with this interpreter, or name another with --python";
        return Err(Error::new(cause).hint(hint));
    }
    Ok("the project is not installed, so it is imported from the tree".into())
}

/// Whether `src` holds a package, and is not one itself.
fn has_src_layout(paths: &[String], src: &Path) -> bool {
    let mut holds_package = false;
    for path in paths {
        let Some(package) = path.strip_suffix("/__init__.py") else {
            continue;
        };

        let package = Path::new(package);
        if package == src {
            return false;
        }
        if package.parent() == Some(src) {
            holds_package = true;
        }
    }
    holds_package
}

/// Whether something adds folders to `sys.path` for the tests. It is assumed to add the right ones.
fn extends_import_path(
    preparer: &Preparer<'_>,
    folder: &str,
    commit: &Commit,
    paths: &[String],
) -> Result<bool> {
    if env::variable(env::PYTHONPATH).is_some() {
        return Ok(true);
    }

    let project = Path::new(folder);
    for path in paths {
        let name = layout::file_name(path);
        let is_project_file =
            layout::PROJECT_MARKERS.contains(&name) && Path::new(path).parent() == Some(project);
        if name != "conftest.py" && !is_project_file {
            continue;
        }

        let text = preparer.store.text(commit, path)?;
        let extends_path = if name.ends_with(".py") {
            text.contains("sys.path") || text.contains("pythonpath")
        } else {
            settings::sets_pythonpath(name, &text)
        };
        if extends_path {
            return Ok(true);
        }
    }
    Ok(false)
}

fn describe_carried(carried: &Carried) -> Result<String> {
    if let Some(pattern) = carried.unmatched.first() {
        let cause = format!("`carry` names `{pattern}`, which the checkout does not have");
        return Err(Error::new(cause).hint("create the file, or take it out of the policy"));
    }

    let paths: Vec<String> = carried.paths().map(|path| format!("`{path}`")).collect();
    if paths.is_empty() {
        return Ok("none".into());
    }
    Ok(some_of(&paths, 5))
}
