//! Finds the authors of pull requests from forks who may write to the repository.
//!
//! A listing shows a private member of the organisation as a stranger, so GitHub has to be asked.

use std::collections::{BTreeMap, BTreeSet};

use super::Gate;
use crate::cache::key::Key;
use crate::error::{Error, Result};
use crate::github::collaborators;
use crate::github::error::ApiResult;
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

        let reply = collaborators::can_write(gate.github()?, &author);
        let Some(can_write) = read_reply(reply, &author, gate.options.in_hook)? else {
            // Somebody is waiting, and the other requests would fail too.
            break;
        };
        if !can_write {
            strangers.insert(author, sys::now());
            continue;
        }
        for pull in pulls.iter_mut() {
            pull.author_can_write |= pull.author() == Some(&author);
        }
    }

    facts.put(&Key::Strangers, &strangers)
}

/// Whether the author can write. `None` if GitHub did not say, which a hook can do without.
fn read_reply(reply: ApiResult<bool>, author: &str, in_hook: bool) -> Result<Option<bool>> {
    match reply {
        Ok(can_write) => Ok(Some(can_write)),
        Err(error) if error.is_denial() => {
            log::debug!("taking {author} for a stranger: {error}");
            Ok(Some(false))
        }
        Err(error) if in_hook => {
            log::debug!("taking {author} for a stranger this time: {error}");
            Ok(None)
        }
        Err(error) => {
            Err(Error::from(error).within(format!("cannot tell whether to trust {author}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::github::error::ApiError;

    #[test]
    fn an_outage_is_no_refusal_to_remember() {
        let outage = || Err(ApiError::BadReply("down".to_owned()));

        assert_eq!(read_reply(Ok(false), "ann", true).unwrap(), Some(false));
        assert_eq!(read_reply(outage(), "ann", true).unwrap(), None);
        assert!(read_reply(outage(), "ann", false).is_err());
    }
}
