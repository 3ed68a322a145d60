//! Finds the authors of pull requests from forks who may write to the repository.
//!
//! A listing shows a private member of the organisation as a stranger, so GitHub has to be asked.

use std::collections::{BTreeMap, BTreeSet};

use super::Gate;
use crate::cache::key::Key;
use crate::error::{Error, Result};
use crate::github::collaborators;
use crate::github::pulls::Pull;
use crate::github::site::Site;
use crate::sys::{self, DAY};

/// When each account was found to have no write permission, in seconds since the Unix epoch.
type Strangers = BTreeMap<String, i64>;

/// Marks the pull requests whose authors can write.
///
/// A refusal is remembered for a day, since a popular project has more strangers than requests to
/// spare. A permission is asked for every time, so that taking it away has effect at once.
pub fn mark_writers(gate: &Gate, site: &Site, pulls: &mut [Pull]) -> Result<()> {
    let authors: BTreeSet<String> = pulls
        .iter()
        .filter(|pull| pull.is_from_fork(&site.repository) && !pull.is_by_insider())
        .filter_map(|pull| pull.author().map(str::to_owned))
        .collect();
    if authors.is_empty() || gate.is_offline() || !gate.github()?.has_token() {
        return Ok(());
    }

    let facts = gate.cache.facts();
    let mut strangers: Strangers = facts.get(&Key::Strangers).unwrap_or_default();
    strangers.retain(|_, asked_at| sys::now() - *asked_at < DAY);

    for author in authors {
        if strangers.contains_key(&author) {
            continue;
        }

        if !can_write(gate, &author)? {
            strangers.insert(author, sys::now());
            continue;
        }
        for pull in pulls.iter_mut() {
            pull.author_can_write |= pull.author() == Some(&author);
        }
    }

    facts.put(&Key::Strangers, &strangers)
}

fn can_write(gate: &Gate, author: &str) -> Result<bool> {
    match collaborators::can_write(gate.github()?, author) {
        Ok(can_write) => Ok(can_write),
        Err(error) if error.is_denial() || gate.options.in_hook => {
            log::debug!("taking {author} for a stranger: {error}");
            Ok(false)
        }
        Err(error) => {
            Err(Error::from(error).within(format!("cannot tell whether to trust {author}")))
        }
    }
}
