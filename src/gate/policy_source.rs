//! Decides which policy a check follows. It is the base's, so that no change can weaken the gate
//! that it has to pass.

use std::path::Path;

use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::policy::{FILE, Policy};
use crate::python::layout;

#[derive(Clone)]
pub enum PolicySource {
    /// The file that `--config` names.
    Given(Policy),
    /// The base's policy file. Its text shows whether a candidate edits it.
    Base { policy: Policy, text: Vec<u8> },
    /// The base's policy file has a mistake. A candidate may mend or remove it.
    Invalid(Error),
    /// The base has no policy file, or there is no base.
    Missing { base: Option<Commit> },
}

/// The policy for one candidate.
pub struct ChosenPolicy {
    pub policy: Policy,
    pub is_candidates_own: bool,
    /// What the report should say about the choice.
    pub note: Option<String>,
}

impl PolicySource {
    /// `config` is the value of `--config`.
    pub fn read(store: &Store, base: Option<&Commit>, config: Option<&Path>) -> Result<Self> {
        if let Some(path) = config {
            let Some(policy) = Policy::in_file(path)? else {
                let cause = format!("--config: {} does not exist", path.display());
                return Err(Error::new(cause).hint("check the path"));
            };
            return Ok(Self::Given(policy));
        }

        let Some(base) = base else {
            return Ok(Self::Missing { base: None });
        };
        let origin = format!("{FILE} on the base");
        if let Err(error) = Policy::check_size(store.file_size(base, FILE)?, &origin) {
            return Ok(Self::Invalid(error));
        }
        let Some(text) = store.file(base, FILE)? else {
            return Ok(Self::Missing {
                base: Some(base.clone()),
            });
        };

        match Policy::parse(&text, &origin) {
            Ok(policy) => Ok(Self::Base { policy, text }),
            Err(error) => Ok(Self::Invalid(error)),
        }
    }

    /// The policy when there is no candidate whose own file could count.
    pub fn policy(&self) -> Result<Policy> {
        match self {
            Self::Given(policy) | Self::Base { policy, .. } => Ok(policy.clone()),
            Self::Invalid(error) => Err(error.clone()),
            Self::Missing { .. } => Ok(Policy::default()),
        }
    }

    /// The policy for a candidate. `merged` is the candidate merged into the base, so that one
    /// which is merely behind does not seem to edit the file.
    pub fn for_candidate(&self, store: &Store, merged: &Commit) -> Result<ChosenPolicy> {
        if let Self::Given(policy) = self {
            return Ok(ChosenPolicy::not_candidates(policy.clone(), None));
        }

        // The candidate's file is parsed even where it is not used, so that a mistake cannot land.
        Policy::check_size(store.file_size(merged, FILE)?, FILE)?;
        let own_text = store.file(merged, FILE)?;
        let own_policy = match &own_text {
            Some(text) => Some(Policy::parse(text, FILE)?),
            None => None,
        };

        if let Self::Base { policy, text } = self {
            let mut note = None;
            if own_text.as_ref() != Some(text) {
                note = Some(format!(
                    "This change edits `{FILE}`. The base's version was used; \
                     the new one applies once it has landed."
                ));
            }
            return Ok(ChosenPolicy::not_candidates(policy.clone(), note));
        }

        if let Some(policy) = own_policy {
            if policy.pytest.is_off && self.is_without_python(store)? {
                return Ok(ChosenPolicy::candidates_own_without_pytest(policy));
            }
            return Ok(ChosenPolicy::candidates_own(policy));
        }

        let mut note = None;
        if matches!(self, Self::Invalid(_)) {
            note = Some(format!("This change removes the base's invalid `{FILE}`."));
        }
        Ok(ChosenPolicy::not_candidates(Policy::default(), note))
    }

    /// Whether the base has nothing for pytest, so that turning it off leaves no test out.
    fn is_without_python(&self, store: &Store) -> Result<bool> {
        let Self::Missing { base: Some(base) } = self else {
            return Ok(false);
        };
        Ok(layout::other_language(&store.paths(base)?).is_some())
    }
}

impl ChosenPolicy {
    fn not_candidates(policy: Policy, note: Option<String>) -> Self {
        Self {
            policy,
            is_candidates_own: false,
            note,
        }
    }

    /// The candidate's policy, without the keys with which it could leave out tests or siblings.
    fn candidates_own(mut policy: Policy) -> Self {
        policy.pytest = Default::default();
        policy.siblings = Default::default();

        let note = format!(
            "The base has no valid `{FILE}`, so this change's was used without its `pytest` and \
             `siblings` keys. `--config {FILE}` tries all of it."
        );
        Self {
            policy,
            is_candidates_own: true,
            note: Some(note),
        }
    }

    /// The first policy of a project in another language could not land if pytest had to pass.
    fn candidates_own_without_pytest(policy: Policy) -> Self {
        let mut chosen = Self::candidates_own(policy);
        chosen.policy.pytest.is_off = true;
        chosen.note = Some(format!(
            "The base has no `{FILE}`, so this change's was used without its `siblings` key."
        ));
        chosen
    }
}
