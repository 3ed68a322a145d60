//! Chooses the files of a tree that speak for a project, and hands each to its parser.

use std::collections::BTreeSet;
use std::path::Path;

use super::model::{Declarations, IndexOption, List, ProjectFile, Role, normalize_name};
use super::requirements_file::{self, Line, is_relative};
use super::{locks, pyproject, setuptools, toml_values};
use crate::error::Result;
use crate::python::layout::{self, resolve};
use crate::python::settings;

const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "setup.py"];

/// What lies in these folders has requirements of its own, which the tests do not run with.
const ASIDE_FOLDERS: [&str; 10] = [
    "doc",
    "docs",
    "example",
    "examples",
    "samples",
    "benchmarks",
    "fixtures",
    "testdata",
    "templates",
    "node_modules",
];

/// Whether the name says that the file declares something.
pub fn is_declaration_file(path: &str) -> bool {
    let name = layout::file_name(path);
    PROJECT_FILES.contains(&name) || locks::is_lock_file(name) || is_requirements_file(path)
}

/// Whether another file might name this one as a list of requirements.
pub fn could_be_included(path: &str) -> bool {
    [".txt", ".in", ".pip", ".lock"]
        .iter()
        .any(|suffix| path.ends_with(suffix))
}

/// Whether the path lies in a folder of documents or examples.
pub fn is_aside(path: &str) -> bool {
    layout::parent(path)
        .split('/')
        .any(|part| ASIDE_FOLDERS.contains(&part))
}

fn is_requirements_file(path: &str) -> bool {
    let name = layout::file_name(path);
    let in_folder_of_them = layout::file_name(layout::parent(path)).starts_with("requirements");

    could_be_included(path)
        && (name.contains("requirements") || name.contains("constraints") || in_folder_of_them)
}

/// What a tree declares for the project in the folder `project`. `paths` are the tree's files, and
/// `content` gives the text of one.
pub fn read(
    paths: &BTreeSet<String>,
    project: &str,
    content: &dyn Fn(&str) -> Result<Option<String>>,
) -> Result<Declarations> {
    let mut reader = Reader {
        paths,
        project,
        content,
        found: Declarations::default(),
        visited: BTreeSet::new(),
    };

    let mut project_folders = BTreeSet::new();
    for path in paths {
        if PROJECT_FILES.contains(&layout::file_name(path)) {
            project_folders.insert(layout::parent(path));
        }
    }
    for folder in &project_folders {
        reader.read_project(folder)?;
    }

    let mut lists = Vec::new();
    for path in paths {
        if locks::is_lock_file(layout::file_name(path))
            && reader.is_at_or_above(layout::parent(path))
        {
            reader.read_lock_file(path)?;
        } else if is_requirements_file(path) && reader.is_near(path, &project_folders) {
            lists.push((reader.role_of(path), path));
        }
    }

    // A file keeps the role in which it is first read, so the strongest come first.
    lists.sort();
    for (role, path) in lists {
        reader.read_requirements(path, role, None)?;
    }

    Ok(reader.found)
}

struct Reader<'a> {
    paths: &'a BTreeSet<String>,
    /// The folder of the project whose tests are run.
    project: &'a str,
    content: &'a dyn Fn(&str) -> Result<Option<String>>,
    found: Declarations,
    /// The requirements files that have been read. They may include each other.
    visited: BTreeSet<String>,
}

impl Reader<'_> {
    fn text(&mut self, path: &str) -> Result<Option<String>> {
        if !self.paths.contains(path) {
            return Ok(None);
        }

        self.found.files.insert(path.to_owned());
        (self.content)(path)
    }

    fn is_tested(&self, folder: &str) -> bool {
        self.project == folder
    }

    fn is_at_or_above(&self, folder: &str) -> bool {
        Path::new(self.project).starts_with(folder)
    }

    /// Whether a requirements file lies beside a project or above it, or in a folder such as
    /// `requirements` or `tests` that does.
    fn is_near(&self, path: &str, project_folders: &BTreeSet<&str>) -> bool {
        let mut folder = layout::parent(path);
        if self.is_at_or_above(folder) {
            return true;
        }
        if is_aside(path) || project_folders.contains(folder) {
            return false;
        }

        if layout::file_name(folder).starts_with("requirements") {
            folder = layout::parent(folder);
        }
        self.is_at_or_above(folder) || self.is_at_or_above(layout::parent(folder))
    }

    fn role_of(&self, path: &str) -> Role {
        let name = layout::file_name(path);
        if name.contains("constraints") {
            Role::Pin
        } else if name == "requirements.txt" && self.is_tested(layout::parent(path)) {
            Role::Required
        } else {
            Role::Optional
        }
    }

    fn read_project(&mut self, folder: &str) -> Result<()> {
        let [toml_path, settings_path, script_path] =
            PROJECT_FILES.map(|name| resolve(folder, name));

        let is_near = self.is_at_or_above(folder);
        if !is_near && (is_aside(&toml_path) || layout::is_test_code(&toml_path)) {
            return Ok(());
        }

        let document = self.parse(&toml_path, is_near, toml_values::parse)?;
        let settings = self.parse(&settings_path, is_near, |text| {
            settings::parse_ini("setup.cfg", text)
        })?;
        let script = self.text(&script_path)?.unwrap_or_default();

        let name = (document.as_ref().and_then(pyproject::project_name))
            .or_else(|| settings.as_ref().and_then(setuptools::name_in_settings))
            .or_else(|| setuptools::name_in_script(&script))
            .map(normalize_name);
        if name.is_none() && !is_near {
            return Ok(());
        }
        self.found.own_names.extend(name.clone());

        let is_tested = self.is_tested(folder);
        let file = |path| ProjectFile {
            path,
            project: name.as_deref(),
            is_tested,
        };

        let mut named_files = Vec::new();
        if let Some(document) = &document {
            pyproject::read(&file(&toml_path), document, &mut self.found);
            for (path, role) in pyproject::dynamic_files(document) {
                named_files.push((path.to_owned(), role));
            }
        }
        if let Some(settings) = &settings {
            let file = file(&settings_path);
            named_files.extend(setuptools::read_settings(&file, settings, &mut self.found));
        }
        setuptools::read_script(&file(&script_path), &script, &mut self.found);

        let owner = if is_tested { None } else { name.as_deref() };
        for (path, role) in named_files {
            self.read_requirements(&resolve(folder, &path), role, owner)?;
        }
        Ok(())
    }

    /// A malformed file is only recorded if it surely speaks for the project.
    fn parse<T>(
        &mut self,
        path: &str,
        is_near: bool,
        parser: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(text) = self.text(path)? else {
            return Ok(None);
        };

        let parsed = parser(&text);
        if parsed.is_none() && is_near {
            self.found.mark_malformed(path, &text);
        }
        Ok(parsed)
    }

    fn read_lock_file(&mut self, path: &str) -> Result<()> {
        if let Some(document) = self.parse(path, true, toml_values::parse)? {
            locks::read(path, &document, &mut self.found);
        }
        Ok(())
    }

    fn read_requirements(&mut self, path: &str, role: Role, owner: Option<&str>) -> Result<()> {
        if !self.visited.insert(path.to_owned()) {
            return Ok(());
        }
        let Some(text) = self.text(path)? else {
            return Ok(());
        };

        let folder = layout::parent(path);
        let list = List {
            name: path.to_owned(),
            role,
            owner: owner.map(str::to_owned),
        };

        for line in requirements_file::parse(&text) {
            match line {
                Line::Requirement(text) => self.found.add(&list, &text),
                Line::Include(other) => {
                    let other = resolve(folder, &other);
                    self.found.add_inclusion(&list, &other);
                    self.read_requirements(&other, role, owner)?;
                }
                // A file such as `requirements.txt` may be both a constraint and a list to install.
                Line::Constraints(other) => {
                    let other = resolve(folder, &other);
                    if !is_requirements_file(&other) || self.role_of(&other) == Role::Pin {
                        self.read_requirements(&other, Role::Pin, owner)?;
                    }
                }
                Line::Index(IndexOption::FindLinks(place)) if is_relative(&place) => {
                    let option = IndexOption::FindLinks(resolve(folder, &place));
                    self.found.add_index_option(option);
                }
                Line::Index(option) => self.found.add_index_option(option),
            }
        }
        Ok(())
    }
}
