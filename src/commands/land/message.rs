//! The messages of the commits that a landing makes.

use indexmap::IndexSet;

use crate::gate::change::Change;
use crate::text::{escape, first_line};

/// One of the commits that are squashed.
pub struct Original {
    pub name: String,
    pub email: String,
    /// In git's raw form.
    pub date: String,
    message: String,
}

impl Original {
    /// Makes `git log` print what [`Self::parse`] reads.
    pub const FORMAT: &str = "--format=%an%n%ae%n%ad%n%B";

    pub fn parse(entry: &str) -> Option<Self> {
        let mut parts = entry.splitn(4, '\n');

        Some(Self {
            name: parts.next()?.to_owned(),
            email: parts.next()?.to_owned(),
            date: parts.next()?.to_owned(),
            message: parts.next()?.trim().to_owned(),
        })
    }
}

pub fn merge_message(change: &Change) -> String {
    let name = &change.name;

    match (change.pull, title_of(change)) {
        (Some(_), Some(title)) => format!("Merge pull request {name}\n\n{title}\n"),
        (Some(_), None) => format!("Merge pull request {name}\n"),
        (None, _) if change.branch.is_some() => format!("Merge branch '{name}'\n"),
        (None, _) => format!("Merge '{name}'\n"),
    }
}

/// Keeps every message whole. The first commit's author is the new commit's, and the others are
/// credited at the end.
pub fn squash_message(change: &Change, originals: &[Original]) -> String {
    let mut paragraphs: Vec<String> = originals
        .iter()
        .map(|original| original.message.clone())
        .filter(|message| !message.is_empty())
        .collect();

    if let Some(title) = title_of(change) {
        paragraphs.retain(|message| *message != title);
        paragraphs.insert(0, format!("{title} ({})", change.name));
    }
    if paragraphs.is_empty() {
        paragraphs.push(format!("Squash '{}'", change.name));
    }

    let authors: IndexSet<String> = originals
        .iter()
        .map(|original| format!("Co-authored-by: {} <{}>", original.name, original.email))
        .collect();
    let others: Vec<String> = authors.into_iter().skip(1).collect();
    if !others.is_empty() {
        paragraphs.push(others.join("\n"));
    }

    paragraphs.join("\n\n") + "\n"
}

/// A stranger may have written the title, and git refuses a message with a NUL in it.
fn title_of(change: &Change) -> Option<String> {
    let title = change.title.as_deref()?;
    Some(escape::visible(first_line(title)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn original(author: &str, message: &str) -> Original {
        Original::parse(&format!(
            "{author}\n{author}@example.com\n1 +0000\n{message}\n"
        ))
        .unwrap()
    }

    fn pull(title: &str) -> Change {
        Change {
            name: "#12".to_owned(),
            pull: Some(12),
            title: Some(title.to_owned()),
            ..Change::default()
        }
    }

    #[test]
    fn a_squash_keeps_every_message_and_credits_every_author() {
        let originals = [
            original("one", "Add roles\n\nThey were missing."),
            original("two", "Fix a typo"),
            original("two", ""),
        ];

        assert_eq!(
            squash_message(&Change::default(), &originals),
            "Add roles\n\nThey were missing.\n\nFix a typo\n\nCo-authored-by: two <two@example.com>\n"
        );
    }

    #[test]
    fn a_pull_request_gives_its_title_once() {
        let originals = [original("one", "Add roles")];

        assert_eq!(
            squash_message(&pull("Add roles"), &originals),
            "Add roles (#12)\n"
        );
        assert_eq!(
            merge_message(&pull("Add roles")),
            "Merge pull request #12\n\nAdd roles\n"
        );
        assert!(!merge_message(&pull("Add\0roles")).contains('\0'));
    }
}
