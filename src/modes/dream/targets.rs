//! What the text of a link's target means. Nothing here looks at the disk.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

static NOT_A_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        // A URL, a path in the home folder, or a chat variable such as `#file:`.
        r"^(?:[A-Za-z][A-Za-z0-9+-]*:|//|~/|~$|www\.|#\w+:)",
        // A gap for the reader to fill in: `{name}`, `a/.../b`, `path/to/x`, `image-url`.
        r"|[{}<>*…]|(?:^|/)\.\.\.(?:/|$)|(?i:^(?:\./|/)?path/to/)",
        r"|(?i:^(?:[a-z]+[-_])*(?:url|uri|link|href|path)\d?$)",
        // A page of the repository on GitHub, such as `../../issues`.
        r"|^(?:\.\./){2,}(?:issues|pulls?|wiki|discussions|releases|actions|security|compare",
        r"|commits?|blob|tree)(?:[/?]|$)",
    ))
});

/// `[name]` and `$name` are gaps to fill in too.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[.*\]|\$"));

/// Web frameworks have real files that look like variables: `[id]/page.tsx`, `routes/$id.tsx`.
static ROUTE_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^$].*\.(?:[jt]sx|vue|svelte|astro)$"));

/// The `:12` of `file.py:12`, which editors take for a line.
static LINE_SUFFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?::\d+(?:-\d+)?){1,2}$"));

/// Whether a target is meant to name a local file, and is no URL or placeholder.
pub fn is_local_path(target: &str) -> bool {
    if NOT_A_PATH.is_match(target) {
        return false;
    }
    !VARIABLE.is_match(target) || ROUTE_FILE.is_match(target)
}

/// A target without the line number, query or fragment at its end.
pub fn path_part(target: &str) -> &str {
    let end = target.find(['#', '?']).unwrap_or(target.len());
    let path = &target[..end];

    match LINE_SUFFIX.find(path) {
        Some(suffix) => &path[..suffix.start()],
        None => path,
    }
}

pub fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// The two files that a link's path may mean. Both are given from the workspace's root.
pub struct Candidates {
    /// The usual meaning, which starts in the folder of the file that links.
    pub from_file: PathBuf,
    /// Assistants also follow paths that start at the root.
    pub from_root: PathBuf,
}

impl Candidates {
    /// `source` is the file that has the link.
    pub fn of(source: &str, path: &str) -> Self {
        let path = percent_decode(path);

        let from_root = normalize(Path::new(path.trim_start_matches('/')));
        let from_file = if path.starts_with('/') {
            from_root.clone()
        } else {
            normalize(&Path::new(source).with_file_name(&path))
        };

        Self {
            from_file,
            from_root,
        }
    }
}

/// Resolves `.` and `..` by the text alone, as a browser does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => {
                normal.pop();
            }
            _ => normal.push(part),
        }
    }
    normal
}
