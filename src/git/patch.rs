//! The difference between two commits, in pieces of which any can be applied without the others.

use std::collections::BTreeMap;

use super::file_edit::{self, Entry, FileEdit};
use super::id::{Commit, CommitId, TreeId};
use super::lines::{Replacement, Versions};
use super::store::Store;
use crate::error::{IoContext, Result};

enum Part {
    Lines(Replacement),
    /// The new name or mode of a text file.
    Attributes,
    /// A file that is added or deleted, or that is not text.
    Whole,
}

struct Piece {
    /// The position of its file in the patch.
    file: usize,
    part: Part,
}

/// A piece as people read it.
pub struct ShownPiece {
    pub path: String,
    /// Counts from one.
    pub line: usize,
    pub text: String,
}

/// Callers name pieces by their positions, in ascending order.
pub struct Patch<'a> {
    store: &'a Store,
    base: Commit,
    files: Vec<FileEdit>,
    pieces: Vec<Piece>,
}

impl<'a> Patch<'a> {
    pub fn between(store: &'a Store, base: &Commit, changed: &Commit) -> Result<Self> {
        let files = file_edit::between(store, &base.tree, &changed.tree)?;

        let mut pieces = Vec::new();
        for (file, edit) in files.iter().enumerate() {
            pieces.extend(parts_of(edit).into_iter().map(|part| Piece { file, part }));
        }

        Ok(Self {
            store,
            base: base.clone(),
            files,
            pieces,
        })
    }

    /// The file of each piece.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        let pieces = self.pieces.iter();
        pieces.map(|piece| self.files[piece.file].name())
    }

    fn parts_by_file(&self, chosen: &[usize]) -> BTreeMap<usize, Vec<&Part>> {
        let mut parts: BTreeMap<usize, Vec<&Part>> = BTreeMap::new();
        for position in chosen {
            let piece = &self.pieces[*position];
            parts.entry(piece.file).or_default().push(&piece.part);
        }
        parts
    }

    /// A commit on the base with only these pieces.
    pub fn apply(&self, chosen: &[usize]) -> Result<Commit> {
        let mut removals = Vec::new();
        let mut additions = Vec::new();

        for (file, parts) in self.parts_by_file(chosen) {
            let edit = &self.files[file];
            if let Some(old) = &edit.old {
                removals.extend(index_line("0", &old.id, &old.path));
            }

            if let Some((old, new)) = edit.as_text() {
                let content = Versions::of(&old.content, &new.content).apply(&lines_among(&parts));
                let id = self.store.write_object(gix::objs::Kind::Blob, &content)?;

                let has_attributes = parts.iter().any(|part| matches!(part, Part::Attributes));
                let entry = if has_attributes { new } else { old };
                additions.extend(index_line(&entry.mode, &id, &entry.path));
            } else if let Some(new) = &edit.new {
                additions.extend(index_line(&new.mode, &new.id, &new.path));
            }
        }

        let tree = self.write_tree([removals, additions].concat())?;
        self.store.commit(&tree, &[&self.base.id], "Some hunks")
    }

    fn write_tree(&self, index_lines: Vec<u8>) -> Result<TreeId> {
        let folder = self.store.folder();
        let temporary = tempfile::tempdir_in(folder).at("write to", folder)?;
        let index = temporary.path().join("index");
        let git = || self.store.git_on(temporary.path(), &index);

        git().args(["read-tree", &self.base.tree]).bytes()?;
        git()
            .args(["update-index", "-z", "--index-info"])
            .input(index_lines)
            .bytes()?;

        // A partial clone may lack files that no hunk touches.
        let tree = git().args(["write-tree", "--missing-ok"]).text()?;
        Ok(TreeId::new(tree))
    }

    /// Each piece gets the line that it has in the commit `numbered_in`.
    pub fn show(&self, chosen: &[usize], numbered_in: &CommitId) -> Result<Vec<ShownPiece>> {
        let mut shown = Vec::new();

        for (file, parts) in self.parts_by_file(chosen) {
            let edit = &self.files[file];
            let at_top = |text| ShownPiece {
                path: edit.name(),
                line: 1,
                text,
            };

            let Some((old, new)) = edit.as_text() else {
                shown.push(at_top(describe_whole(edit)));
                continue;
            };
            if parts.iter().any(|part| matches!(part, Part::Attributes)) {
                shown.push(at_top(describe_attributes(old, new)));
            }
            shown.extend(self.show_lines(old, new, &lines_among(&parts), numbered_in)?);
        }

        Ok(shown)
    }

    fn show_lines(
        &self,
        old: &Entry,
        new: &Entry,
        chosen: &[&Replacement],
        numbered_in: &CommitId,
    ) -> Result<Vec<ShownPiece>> {
        let name = format!("{numbered_in}:{}", new.name());
        let numbered = file_edit::read_blobs(self.store, &[name])?.pop().flatten();
        let renumbering = Versions::of(&new.content, numbered.as_ref().unwrap_or(&new.content));

        let hunks = Versions::of(&old.content, &new.content).hunks(chosen);
        let shown = chosen.iter().zip(hunks).map(|(lines, text)| ShownPiece {
            path: new.name(),
            line: renumbering.follow(lines.new.start) + 1,
            text,
        });
        Ok(shown.collect())
    }
}

fn parts_of(edit: &FileEdit) -> Vec<Part> {
    let Some((old, new)) = edit.as_text() else {
        return vec![Part::Whole];
    };

    let mut parts = Vec::new();
    if old.path != new.path || old.mode != new.mode {
        parts.push(Part::Attributes);
    }

    let replacements = Versions::of(&old.content, &new.content).replacements();
    parts.extend(replacements.into_iter().map(Part::Lines));
    parts
}

fn lines_among<'p>(parts: &[&'p Part]) -> Vec<&'p Replacement> {
    let lines = parts.iter().filter_map(|part| match part {
        Part::Lines(replacement) => Some(replacement),
        Part::Attributes | Part::Whole => None,
    });
    lines.collect()
}

/// One entry for `git update-index -z --index-info`. The mode `0` removes the path.
fn index_line(mode: &str, id: &str, path: &[u8]) -> Vec<u8> {
    [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat()
}

/// In the words of git's own headers.
fn describe_attributes(old: &Entry, new: &Entry) -> String {
    let mut text = String::new();
    if old.mode != new.mode {
        text += &format!("old mode {}\nnew mode {}\n", old.mode, new.mode);
    }
    if old.path != new.path {
        text += &format!("rename from {}\nrename to {}\n", old.name(), new.name());
    }
    text
}

fn describe_whole(edit: &FileEdit) -> String {
    let (versions, header) = match (&edit.old, &edit.new) {
        (None, Some(new)) if new.is_text() => (Versions::of(b"", &new.content), "new"),
        (Some(old), None) if old.is_text() => (Versions::of(&old.content, b""), "deleted"),
        (None, _) => return "new file, not text\n".to_owned(),
        (_, None) => return "deleted file, not text\n".to_owned(),
        _ => return "changed file, not text\n".to_owned(),
    };

    match versions.replacements().first() {
        Some(all_lines) => versions.hunks(&[all_lines]).concat(),
        None => format!("{header} file, empty\n"),
    }
}
