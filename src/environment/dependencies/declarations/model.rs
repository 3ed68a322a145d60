//! What a tree declares, in one form for all file formats.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::python::layout;
use crate::python::packages::EntryPoint;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declarations {
    pub requirements: BTreeSet<Requirement>,
    pub inclusions: BTreeSet<Inclusion>,
    pub entry_points: BTreeSet<EntryPoint>,
    /// The names of the repository's own distributions, whose code comes from the tree.
    pub own_names: BTreeSet<String>,
    /// Where the files say that packages are to be found.
    pub index_options: Vec<IndexOption>,
    /// The files that were read.
    pub files: BTreeSet<String>,
    /// The files that could not be parsed, each with a digest of its text.
    pub malformed: BTreeSet<(String, String)>,
}

impl Declarations {
    pub(super) fn add(&mut self, list: &List, text: &str) {
        let (name, text) = normalize(text);
        if !text.is_empty() {
            self.requirements.insert(Requirement {
                name,
                text,
                list: list.name.clone(),
                role: list.role,
                owner: list.owner.clone(),
            });
        }
    }

    pub(super) fn add_inclusion(&mut self, list: &List, included: &str) {
        self.inclusions.insert(Inclusion {
            list: list.name.clone(),
            included: included.to_owned(),
        });
    }

    /// The lists that an inclusion brings in, directly or through others.
    pub fn lists_brought_by<'a>(&'a self, inclusion: &'a Inclusion) -> BTreeSet<&'a str> {
        let mut lists = BTreeSet::new();

        let mut pending = vec![inclusion.included.as_str()];
        while let Some(list) = pending.pop() {
            if lists.insert(list) {
                let further = self.inclusions.iter().filter(|next| next.list == list);
                pending.extend(further.map(|next| next.included.as_str()));
            }
        }
        lists
    }

    pub(super) fn add_entry_point(&mut self, project: &str, group: &str, name: &str, target: &str) {
        self.entry_points.insert(EntryPoint {
            project: project.to_owned(),
            group: group.trim().to_owned(),
            name: name.trim().to_owned(),
            target: target.split_whitespace().collect(),
        });
    }

    pub(super) fn add_index_option(&mut self, option: IndexOption) {
        if !self.index_options.contains(&option) {
            self.index_options.push(option);
        }
    }

    pub(super) fn mark_malformed(&mut self, path: &str, text: &str) {
        let digest = crate::text::digest_bytes(text.as_bytes());
        self.malformed.insert((path.to_owned(), digest));
    }

    /// Whether some list asks for the package. A pin alone does not.
    pub fn asks_for(&self, name: &str) -> bool {
        self.requirements
            .iter()
            .any(|requirement| requirement.name == name && requirement.role != Role::Pin)
    }
}

/// One list takes in another: by `-r`, by `include-group`, or by naming an extra of its own project.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Inclusion {
    pub list: String,
    pub included: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Requirement {
    /// The package's normalized name. It is empty for a bare URL or path.
    pub name: String,
    /// As an installer takes it, such as `semver>=3; python_version > "3.8"`.
    pub text: String,
    /// The file, or the table of a file, that holds it.
    pub list: String,
    pub role: Role,
    /// Set if it belongs to another project of the repository, which may not be in use.
    pub owner: Option<String>,
}

impl Requirement {
    /// Whether it allows one version only.
    pub fn is_exact(&self) -> bool {
        self.without_marker().contains("==")
    }

    pub fn is_url(&self) -> bool {
        self.without_marker().contains('/')
    }

    /// The requirement as a constraint, which may not name extras.
    pub fn without_extras(&self) -> String {
        match self.text[self.name.len()..]
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
        {
            Some((_extras, rest)) => format!("{}{rest}", self.name),
            None => self.text.clone(),
        }
    }

    fn without_marker(&self) -> &str {
        let end = self.text.find("; ").unwrap_or(self.text.len());
        self.text[..end].trim_end()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// Every install of the project has it.
    Required,
    /// It is in an extra, a group or a further file, which an environment may have left out.
    Optional,
    /// A lock file's pin or a constraint. It limits the version, but does not ask for the package.
    Pin,
}

/// A place that holds requirements.
#[derive(Debug, Clone)]
pub(super) struct List {
    pub name: String,
    pub role: Role,
    pub owner: Option<String>,
}

/// A file that describes a project: `pyproject.toml`, `setup.cfg` or `setup.py`.
pub(super) struct ProjectFile<'a> {
    pub path: &'a str,
    /// The project's normalized name, if one of its files gives it.
    pub project: Option<&'a str>,
    /// Whether this is a project whose tests are run, and not just one that they may import.
    pub is_tested: bool,
}

impl ProjectFile<'_> {
    pub fn folder(&self) -> &str {
        layout::parent(self.path)
    }

    pub fn list(&self, table: &str, role: Role) -> List {
        let owner = if self.is_tested { None } else { self.project };
        List {
            name: format!("{} {table}", self.path),
            role,
            owner: owner.map(str::to_owned),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum IndexOption {
    Index(String),
    ExtraIndex(String),
    /// A URL, or a path that is absolute or starts at the top of the repository.
    FindLinks(String),
    NoIndex,
}

/// A name as package indexes compare it.
pub fn normalize_name(name: &str) -> String {
    let parts: Vec<&str> = name
        .split(['-', '_', '.'])
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("-").to_lowercase()
}

/// Gives a requirement's name, and a spelling of it that is the same however it was spaced.
fn normalize(text: &str) -> (String, String) {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let name_end = text
        .find(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter))
        .unwrap_or(text.len());
    let (name, rest) = text.split_at(name_end);

    let rest = rest.trim_start();
    let is_named = name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && (rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';', '@']));
    if !is_named {
        return (String::new(), text);
    }

    let name = normalize_name(name);
    let (versions, marker) = rest.split_once(';').unwrap_or((rest, ""));

    // Around a URL the spaces have a meaning.
    if versions.contains('@') {
        let text = format!("{name} {rest}");
        return (name, text);
    }

    let mut text = format!("{name}{}", versions.replace([' ', '(', ')'], ""));
    if !marker.trim().is_empty() {
        text += &format!("; {}", marker.trim().replace('\'', "\""));
    }
    (name, text)
}
