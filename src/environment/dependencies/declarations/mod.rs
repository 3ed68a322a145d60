//! Reads what a tree declares: the packages that it requires, and its entry points. Nothing here
//! knows git or Python, and nothing here compares versions.

mod locks;
mod model;
mod poetry;
mod pyproject;
mod reader;
mod requirements_file;
mod setuptools;
mod toml_values;

pub use model::{Declarations, Inclusion, IndexOption, Requirement, Role};
pub use reader::{could_be_included, is_aside, is_declaration_file, read};
pub use requirements_file::{is_archive, is_relative};

#[cfg(test)]
mod tests;

/// What a tree with these files declares for the project in a folder.
#[cfg(test)]
pub fn of_files(files: &[(&str, &str)], project: &str) -> Declarations {
    let paths = files.iter().map(|(path, _)| (*path).to_owned()).collect();
    let content = |wanted: &str| {
        let file = files.iter().find(|(path, _)| *path == wanted);
        Ok(file.map(|(_, text)| (*text).to_owned()))
    };
    read(&paths, project, &content).unwrap()
}
