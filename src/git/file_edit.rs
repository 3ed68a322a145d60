//! The files in which two trees differ, with their contents.

use super::command::split_nul;
use super::id::TreeId;
use super::store::Store;
use crate::error::Result;

/// What `git diff-tree` gives as the mode of a file that one of the trees lacks.
const ABSENT: &str = "000000";

/// A file as one tree has it.
pub struct Entry {
    pub path: Vec<u8>,
    pub mode: String,
    pub id: String,
    /// Empty for a link or a submodule.
    pub content: Vec<u8>,
}

impl Entry {
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }

    fn is_plain_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_text(&self) -> bool {
        self.is_plain_file() && !self.content.contains(&0)
    }
}

/// At least one of the two is there. Their paths differ if the file was renamed.
pub struct FileEdit {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl FileEdit {
    pub fn name(&self) -> String {
        let entry = self.new.as_ref().or(self.old.as_ref());
        entry.map(Entry::name).unwrap_or_default()
    }

    /// The old and the new version, if both are text.
    pub fn as_text(&self) -> Option<(&Entry, &Entry)> {
        let (old, new) = (self.old.as_ref()?, self.new.as_ref()?);
        (old.is_text() && new.is_text()).then_some((old, new))
    }
}

pub fn between(store: &Store, old: &TreeId, new: &TreeId) -> Result<Vec<FileEdit>> {
    let raw = store
        .git()
        .args(["diff-tree", "-r", "-z", "--raw", "--no-abbrev"])
        .args(["--find-renames", "--ignore-submodules=none", old, new])
        .bytes()?;
    let mut edits = parse_raw(&raw);

    let entries: Vec<&mut Entry> = edits
        .iter_mut()
        .flat_map(|edit| edit.old.iter_mut().chain(&mut edit.new))
        .filter(|entry| entry.is_plain_file())
        .collect();
    let ids: Vec<String> = entries.iter().map(|entry| entry.id.clone()).collect();
    for (entry, content) in entries.into_iter().zip(read_blobs(store, &ids)?) {
        entry.content = content.unwrap_or_default();
    }

    Ok(edits)
}

/// Each record is `:MODE MODE ID ID STATUS` and a path, or two paths for a rename.
pub fn parse_raw(raw: &[u8]) -> Vec<FileEdit> {
    let mut edits = Vec::new();
    let mut fields = split_nul(raw);

    while let Some(record) = fields.next()
        && let Some(old_path) = fields.next()
    {
        let record = String::from_utf8_lossy(record);
        let words: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            break;
        };

        let mut new_path = old_path;
        if status.starts_with('R') {
            new_path = fields.next().unwrap_or(old_path);
        }

        edits.push(FileEdit {
            old: entry(old_path, old_mode, old_id),
            new: entry(new_path, new_mode, new_id),
        });
    }
    edits
}

fn entry(path: &[u8], mode: &str, id: &str) -> Option<Entry> {
    (mode != ABSENT).then(|| Entry {
        path: path.to_owned(),
        mode: mode.to_owned(),
        id: id.to_owned(),
        content: Vec::new(),
    })
}

/// The content of each named object, or `None` for one that git does not find.
pub fn read_blobs(store: &Store, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
    let input: String = names.iter().map(|name| format!("{name}\n")).collect();
    let answers = store
        .git()
        .args(["cat-file", "--batch=%(objectsize)"])
        .input(input)
        .bytes()?;

    // An answer is a line with the size, then the content and a newline.
    let mut contents = Vec::new();
    let mut rest = answers.as_slice();
    while let Some(line_end) = rest.iter().position(|byte| *byte == b'\n') {
        let size = String::from_utf8_lossy(&rest[..line_end]).parse::<usize>();
        rest = &rest[line_end + 1..];

        let content = size.ok().and_then(|size| rest.get(..size));
        if let Some(content) = content {
            rest = rest.get(content.len() + 1..).unwrap_or_default();
        }
        contents.push(content.map(<[u8]>::to_vec));
    }
    Ok(contents)
}
