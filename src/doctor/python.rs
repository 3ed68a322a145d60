//! Examines what the tests would run with: the interpreter, pytest, imports and carried files.

use std::path::Path;

use super::diagnosis::Diagnosis;
use crate::environment::Preparer;
use crate::environment::carry::Carried;
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::policy::Policy;
use crate::python::environment::Environment;
use crate::python::{layout, settings};
use crate::sys::env;
use crate::text::some_of;

pub fn examine(
    diagnosis: &mut Diagnosis,
    preparer: &Preparer<'_>,
    policy: &Policy,
    commit: &Commit,
) {
    diagnosis.record_ok("python", describe_interpreter(preparer, policy));
    diagnosis.record("tests", describe_runners(preparer, policy, commit));

    if !policy.pytest.is_off
        && let Some(environment) = &preparer.environment
    {
        diagnosis.record("imports", describe_imports(preparer, environment, commit));
    }

    diagnosis.record("carried", describe_carried(&preparer.carried));
}

fn describe_interpreter(preparer: &Preparer<'_>, policy: &Policy) -> String {
    if let Some(command) = &policy.setup {
        return format!("each tree's own `.venv`, built by `{command}`");
    }

    match (&preparer.interpreter, &preparer.environment) {
        (Some(interpreter), Some(environment)) => format!(
            "{} at `{}`, from {}",
            environment.version_text(),
            interpreter.path.display(),
            interpreter.source
        ),
        _ => "none".to_owned(),
    }
}

fn describe_runners(preparer: &Preparer<'_>, policy: &Policy, commit: &Commit) -> Result<String> {
    let mut runners = Vec::new();
    if !policy.pytest.is_off {
        runners.push(describe_pytest(preparer, commit)?);
    }
    for discipline in &policy.disciplines {
        runners.push(format!("the discipline `{}`", discipline.name));
    }

    if runners.is_empty() {
        return Err(Error::new("`pytest: false` leaves nothing to run").hint("add a discipline"));
    }
    Ok(runners.join("; "))
}

fn describe_pytest(preparer: &Preparer<'_>, commit: &Commit) -> Result<String> {
    preparer.require_pytest()?;

    // pytest's settings can make a test of any Python file, so test names are not looked for.
    let paths = preparer.store.paths(commit)?;
    let has_python = paths
        .iter()
        .any(|path| path.ends_with(".py") && Path::new(path).starts_with(&preparer.directory));
    if !has_python {
        let hint =
            "commit the tests, correct `pytest.directory`, or use `pytest: false` with disciplines";
        return Err(Error::new("no Python file is committed in the project's folder").hint(hint));
    }

    if let Some(environment) = &preparer.environment
        && let Some(version) = &environment.pytest
    {
        return Ok(format!("pytest {version}"));
    }
    Ok("pytest from `setup`".into())
}

fn describe_imports(
    preparer: &Preparer<'_>,
    environment: &Environment,
    commit: &Commit,
) -> Result<String> {
    let mut modules = Vec::new();
    for (name, path) in &environment.modules {
        modules.push(format!("`{name}` from `{path}`"));
    }
    if !modules.is_empty() {
        let listed = some_of(&modules, 6);
        return Ok(format!("redirected to the scratch tree: {listed}"));
    }

    let paths = preparer.store.paths(commit)?;
    let src = Path::new(&preparer.directory).join("src");
    if has_src_layout(&paths, &src) && !extends_import_path(preparer, commit, &paths)? {
        let cause = "the project is in `src` and is not installed, so its tests cannot import it";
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
fn extends_import_path(preparer: &Preparer<'_>, commit: &Commit, paths: &[String]) -> Result<bool> {
    if env::variable(env::PYTHONPATH).is_some() {
        return Ok(true);
    }

    let project = Path::new(&preparer.directory);
    for path in paths {
        let name = layout::file_name(path);
        let is_project_file =
            layout::PROJECT_MARKERS.contains(&name) && Path::new(path).parent() == Some(project);
        if name != "conftest.py" && !is_project_file {
            continue;
        }

        let bytes = preparer.store.file(commit, path)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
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
