//! The rules of a policy that its types do not express.

use std::collections::HashSet;
use std::path::{Component, Path};

use super::prose::Prose;
use super::schema::{Discipline, Dream, Policy};
use crate::error::{Error, Result};
use crate::text;

pub fn policy(policy: &Policy) -> Result<()> {
    paths(policy)?;
    disciplines(&policy.disciplines)?;
    Prose::of(&policy.siblings)?;
    patterns(policy)
}

/// Only `dream` checks these, so that a fault here does not stop the gate.
pub fn dream(dream: &Dream) -> Result<()> {
    for root in &dream.roots {
        require_inside("dream.roots", root)?;
    }
    Ok(())
}

fn paths(policy: &Policy) -> Result<()> {
    for directory in &policy.pytest.directory {
        require_inside("pytest.directory", directory)?;
    }

    for path in &policy.carry {
        require_inside("carry", path)?;
    }

    for discipline in &policy.disciplines {
        if let Some(report) = &discipline.junit {
            require_inside("junit", report)?;
        }
    }
    Ok(())
}

fn require_inside(key: &str, path: &str) -> Result<()> {
    let stays_inside = Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));

    if !stays_inside {
        let cause = format!("{key}: `{path}` must be a relative path inside the repository");
        return Err(Error::new(cause));
    }
    Ok(())
}

fn disciplines(disciplines: &[Discipline]) -> Result<()> {
    let mut names = HashSet::new();

    for (index, discipline) in disciplines.iter().enumerate() {
        let name = &discipline.name;
        if !is_plain_name(name) || discipline.run.trim().is_empty() {
            return Err(Error::new(format!(
                "disciplines[{index}] needs a plain `name` (without `::`) and a command in `run`"
            )));
        }

        rerun(discipline).map_err(|error| error.within(format!("disciplines[{index}]")))?;

        let is_new = names.insert(name);
        if !is_new {
            let cause = format!("disciplines: the name `{name}` is used twice");
            return Err(Error::new(cause));
        }
    }
    Ok(())
}

fn rerun(discipline: &Discipline) -> Result<()> {
    let Some(command) = &discipline.rerun else {
        return Ok(());
    };

    if command.trim().is_empty() {
        return Err(Error::new("`rerun` needs a command"));
    }
    if discipline.junit.is_none() {
        let cause = "`rerun` needs `junit`, since only a report has cases to choose from";
        return Err(Error::new(cause));
    }
    Ok(())
}

/// Reports show the name at the start of test ids, in which `::` and `<` have a meaning.
fn is_plain_name(name: &str) -> bool {
    !name.trim().is_empty() && !name.contains("::") && !name.starts_with('<')
}

fn patterns(policy: &Policy) -> Result<()> {
    text::path_globs(&policy.carry).map_err(|error| error.within("carry"))?;

    for discipline in &policy.disciplines {
        text::path_globs(discipline.junit.as_slice()).map_err(|error| error.within("junit"))?;
    }

    for pattern in &policy.hooks.ignore {
        text::name_glob(pattern).map_err(|error| error.within("hooks.ignore"))?;
    }
    for pattern in policy.hooks.bases.iter().flatten() {
        text::name_glob(pattern).map_err(|error| error.within("hooks.bases"))?;
    }
    Ok(())
}
