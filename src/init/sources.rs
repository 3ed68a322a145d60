//! The files of a repository, as the proposal sees them.

use crate::python::layout;

pub struct Sources<'a> {
    /// The path of every file, from the top of the repository.
    pub paths: &'a [String],
    /// The text of a file. `None` if there is no such file, or if it is not text.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

impl Sources<'_> {
    pub fn has(&self, path: &str) -> bool {
        self.paths.iter().any(|known| known == path)
    }

    pub fn has_in(&self, folder: &str, name: &str) -> bool {
        self.has(&layout::join(folder, name))
    }

    /// Empty if there is no such file.
    pub fn text_in(&self, folder: &str, name: &str) -> String {
        (self.read)(&layout::join(folder, name)).unwrap_or_default()
    }
}

/// Runs `work` on a repository that has these files, each a path with its text.
#[cfg(test)]
pub fn with_files<T>(files: &[(&str, &str)], work: impl FnOnce(&Sources<'_>) -> T) -> T {
    let paths: Vec<String> = files.iter().map(|(path, _)| (*path).to_owned()).collect();
    let read = |wanted: &str| {
        let (_, text) = files.iter().find(|(path, _)| *path == wanted)?;
        Some((*text).to_owned())
    };

    work(&Sources {
        paths: &paths,
        read: &read,
    })
}
