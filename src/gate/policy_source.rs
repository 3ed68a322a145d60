//! Which policy governs a check: the base's, so that no change can weaken its own gate.

use std::path::Path;

use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::policy::{self, Policy};
use crate::python::layout;
use crate::sys::files;

#[derive(Clone)]
pub enum PolicySource {
    /// From `--config`.
    Given(Policy),
    Base {
        policy: Policy,
        text: Vec<u8>,
    },
    Invalid(Error),
    Missing,
}

/// The policy for one candidate.
pub struct Chosen {
    pub policy: Policy,
    pub is_candidates_own: bool,
    pub note: Option<String>,
}

impl PolicySource {
    pub fn read(store: &Store, base: Option<&Commit>, config: Option<&Path>) -> Result<Self> {
        if let Some(path) = config {
            let text = files::require_text(path).map_err(|error| error.within("--config"))?;
            return Policy::parse(text.raw.as_bytes(), &path.to_string_lossy()).map(Self::Given);
        }
        let Some(text) = base
            .map(|base| store.file(base, policy::FILE))
            .transpose()?
            .flatten()
        else {
            return Ok(Self::Missing);
        };
        Ok(
            Policy::parse(&text, &format!("{} on the base", policy::FILE))
                .map_or_else(Self::Invalid, |policy| Self::Base { policy, text }),
        )
    }

    /// The policy where no candidate has a say.
    pub fn policy(&self) -> Result<Policy> {
        match self {
            Self::Given(policy) | Self::Base { policy, .. } => Ok(policy.clone()),
            Self::Invalid(error) => Err(error.clone()),
            Self::Missing => Ok(Policy::default()),
        }
    }

    /// `merged` is the candidate on the base, so one that is merely behind does not count as an edit.
    pub fn for_candidate(&self, store: &Store, merged: &Commit) -> Result<Chosen> {
        let file = policy::FILE;
        let own = if matches!(self, Self::Given(_)) {
            None
        } else {
            store.file(merged, file)?
        };
        let parsed = own
            .as_deref()
            .map(|text| Policy::parse(text, file))
            .transpose()?;
        let (policy, is_candidates_own, note) = match (self, parsed) {
            (Self::Given(policy), _) => (policy.clone(), false, None),
            (Self::Base { policy, text }, _) => {
                let note = format!(
                    "This change edits `{file}`. The base's version was used; the new one applies once it has landed."
                );
                (
                    policy.clone(),
                    false,
                    (own.as_ref() != Some(text)).then_some(note),
                )
            }
            (_, Some(mut policy)) => {
                (policy.pytest, policy.siblings) = Default::default();
                let note = format!(
                    "The base has no valid `{file}`, so this change's was used without its `pytest` and `siblings` keys. `--config {file}` tries all of it."
                );
                (policy, true, Some(note))
            }
            (Self::Invalid(_), None) => (
                Policy::default(),
                false,
                Some(format!("This change removes the base's invalid `{file}`.")),
            ),
            (Self::Missing, None) => (Policy::default(), false, None),
        };
        Ok(Chosen {
            policy,
            is_candidates_own,
            note,
        })
    }
}

/// The folder to run pytest in: the policy's, else the top, unless the project is in a subfolder of a monorepo.
pub fn project_directory(store: &Store, commit: &Commit, policy: &Policy) -> Result<String> {
    if let Some(directory) = &policy.pytest.directory {
        return Ok(directory
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect::<Vec<_>>()
            .join("/"));
    }
    for marker in layout::PROJECT_MARKERS.into_iter().chain(["conftest.py"]) {
        let Some(content) = store.file(commit, marker)? else {
            continue;
        };
        // A pyproject.toml that only configures a linter does not make the top a project.
        if marker != "pyproject.toml"
            || ["[project", "pytest", "[tool.poetry", "[build-system"]
                .iter()
                .any(|sign| String::from_utf8_lossy(&content).contains(sign))
        {
            return Ok(String::new());
        }
    }
    let paths = if policy.pytest.is_off {
        Vec::new()
    } else {
        store.paths(commit)?
    };
    match layout::projects_holding_all_tests(&paths)[..] {
        [] => Ok(String::new()),
        [only] => Ok(if matches!(only, "test" | "tests") {
            String::new()
        } else {
            only.to_owned()
        }),
        ref several => {
            let cause = format!(
                "this repository holds several Python projects with tests: {}",
                crate::text::some_of(several, 5)
            );
            Err(Error::new(cause).hint(format!(
                "choose one with `pytest: {{directory: {0}}}` in {1}, or `directory: .` for all at once; until that is on the base, pass `--config {1}`",
                several[0],
                policy::FILE
            )))
        }
    }
}
