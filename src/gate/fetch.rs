//! Gets pull requests and their heads over the network, or from the cache when there is none.

use super::change::{Change, Eligibility, Uncommitted};
use super::context::Gate;
use super::pulls::head_ref;
use crate::blame::ChangeId;
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::git::remote::Remote;
use crate::github::pulls::{self, LastSeen, Pull};
use crate::github::stacks;
use crate::policy::Source;

const GO_ONLINE: &str = "run once without --offline";

/// The head of a pull request that may run, but is not in the repository.
struct MissingHead {
    /// Its place among the changes.
    position: usize,
    head_ref: String,
}

impl Gate {
    /// The open pull requests that land on `base`, or on any branch.
    pub fn open_pulls(&self, base: Option<&str>, notes: &mut Vec<String>) -> Result<Vec<Pull>> {
        let mut open = self.all_open_pulls(notes)?;
        open.retain(|pull| base.is_none_or(|base| pull.trunk() == base));

        Ok(open)
    }

    fn all_open_pulls(&self, notes: &mut Vec<String>) -> Result<Vec<Pull>> {
        if (self.has_listed_pulls.get() || self.is_offline())
            && let Some(seen) = self.last_seen_pulls()
        {
            log::debug!("using the pull requests as they were last listed");
            return Ok(seen);
        }

        let listed = if self.is_offline() {
            Err(Error::new("none were listed before going offline").hint(GO_ONLINE))
        } else {
            stacks::list(self.github()?).map_err(Error::from)
        };

        match listed {
            Ok(pulls) => {
                let seen = LastSeen { pulls };
                seen.save(&self.cache.facts())?;
                self.has_listed_pulls.set(true);
                Ok(seen.pulls)
            }
            Err(error @ Error::Failed { .. }) if self.options.in_hook => {
                self.go_offline(&error);
                notes.push(
                    "GitHub was out of reach, so pull requests that were not seen before are \
                     untested."
                        .to_owned(),
                );
                Ok(self.last_seen_pulls().unwrap_or_default())
            }
            Err(error) => Err(siblings_unknown(error)),
        }
    }

    /// Finds the position of a pull request that did not come from a listing.
    pub fn place_in_stack(&self, pull: &mut Pull) -> Result<()> {
        if !pull.may_be_stacked() {
            return Ok(());
        }

        match self.all_open_pulls(&mut Vec::new()) {
            Ok(open) => pull.position = stacks::position_of(pull, &open),
            // The error of a failed listing offers `--siblings none`, so that has to work.
            Err(error @ Error::Failed { .. }) if self.options.siblings == Some(Source::None) => {
                log::debug!("taking #{} to be in no stack: {error}", pull.number);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        if !self.is_offline() {
            let mut pull = pulls::get(self.github()?, number).map_err(|error| {
                Error::from(error).within(format!("cannot read pull request #{number}"))
            })?;
            self.place_in_stack(&mut pull)?;
            return Ok(pull);
        }

        let seen = self.last_seen_pulls().unwrap_or_default();
        match seen.into_iter().find(|pull| pull.number == number) {
            Some(pull) => Ok(pull),
            None => {
                let cause = format!("pull request #{number} was not seen before going offline");
                Err(Error::new(cause).hint(GO_ONLINE))
            }
        }
    }

    /// Gets all missing heads in one fetch, which writes no ref.
    pub fn fetch_heads(&self, changes: &mut [Change], candidate: Option<ChangeId>) -> Result<()> {
        let missing = self.missing_heads(changes)?;
        if missing.is_empty() {
            return Ok(());
        }

        if !self.is_offline()
            && let Some(remote) = Remote::of(self.repo())?
        {
            let refs: Vec<String> = missing.into_iter().map(|head| head.head_ref).collect();
            match remote.fetch(&refs) {
                Ok(_) => self.follow_force_pushes(&remote, &refs, changes)?,
                Err(error @ Error::Failed { .. }) if self.options.in_hook => {
                    self.go_offline(&error)
                }
                Err(error) => return Err(error),
            }
        }

        // With a network, a verdict must not leave out an open sibling. Without one, it may.
        for head in self.missing_heads(changes)? {
            let change = &mut changes[head.position];
            let is_candidate = candidate == Some(ChangeId::at(head.position));
            let is_required_sibling = change.eligibility == Eligibility::Open && !self.is_offline();

            if is_candidate || is_required_sibling {
                return Err(head_unavailable(change, &head.head_ref));
            }
            change.eligibility = Eligibility::Untrusted("its head was never fetched".to_owned());
        }

        Ok(())
    }

    /// `None` if the pull requests were never listed.
    pub fn last_seen_pulls(&self) -> Option<Vec<Pull>> {
        let mut open = LastSeen::load(&self.cache.facts())?.pulls;
        stacks::place_all(&mut open);

        Some(open)
    }

    fn missing_heads(&self, changes: &[Change]) -> Result<Vec<MissingHead>> {
        let mut missing = Vec::new();

        for (position, change) in changes.iter().enumerate() {
            if let Some(number) = pull_to_fetch(change)
                && !self.repo().has_commit(&change.commit)?
            {
                missing.push(MissingHead {
                    position,
                    head_ref: head_ref(number),
                });
            }
        }

        Ok(missing)
    }

    /// A head that was force-pushed since the listing cannot be fetched any more. The commit that
    /// replaced it is judged instead.
    fn follow_force_pushes(
        &self,
        remote: &Remote<'_>,
        refs: &[String],
        changes: &mut [Change],
    ) -> Result<()> {
        if self.missing_heads(changes)?.is_empty() {
            return Ok(());
        }

        // One ref that does not exist fails a whole fetch, so this one asks only for those that do.
        let tips = remote.list(refs)?;
        let existing: Vec<String> = tips.iter().map(|tip| tip.full_name.clone()).collect();
        remote.fetch(&existing)?;

        for head in self.missing_heads(changes)? {
            if let Some(tip) = tips.iter().find(|tip| tip.full_name == head.head_ref) {
                let id = &tip.object;
                let change = &mut changes[head.position];
                log::debug!("{} has moved from {} to {id}", change.name, change.commit);
                change.commit = CommitId::new(id);
            }
        }

        Ok(())
    }
}

/// The pull request from which the change's commit can be fetched.
///
/// The commit that holds uncommitted work is only in the cache. If it were taken for a missing
/// head, the one that was last pushed would be judged in its place.
fn pull_to_fetch(change: &Change) -> Option<u64> {
    if !change.may_run() || change.uncommitted == Uncommitted::Included {
        return None;
    }
    change.pull
}

fn siblings_unknown(error: Error) -> Error {
    let first_choice = error.next_step().unwrap_or("try again");
    let step = format!("{first_choice}, or pass `--siblings none` to judge the change alone");

    error
        .within("the sibling pull requests are unknown")
        .hint(step)
}

fn head_unavailable(change: &Change, head_ref: &str) -> Error {
    let name = &change.name;
    Error::new(format!(
        "cannot get the head of {name} from the remote's {head_ref}"
    ))
    .hint("check that the remote is the repository of the pull request, and is in reach")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uncommitted_work_is_not_replaced_by_the_head_of_its_pull_request() {
        let mut change = Change {
            pull: Some(12),
            ..Change::default()
        };
        assert_eq!(pull_to_fetch(&change), Some(12));

        change.uncommitted = Uncommitted::Included;
        assert_eq!(pull_to_fetch(&change), None);
    }
}
