//! Has uv or pip install some requirements into a layer that is being built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::declarations::{self, IndexOption};
use super::index_settings;
use super::needs::Needs;
use crate::error::{Error, Result};
use crate::git::store::Listing;
use crate::python::environment::Environment;
use crate::python::layout;
use crate::sys::process::{Process, find_program};
use crate::sys::{env, files, unix};
use crate::text;

/// How long an install may take, in seconds. A package may have to be compiled.
const TIMEOUT: u64 = 1800;

/// These would send the packages elsewhere, show the installer other ones, or demand the hashes
/// that are not passed on.
const MISLEADING_VARIABLES: [&str; 10] = [
    env::PYTHONPATH,
    env::VIRTUAL_ENV,
    "PIP_TARGET",
    "PIP_PREFIX",
    "PIP_ROOT",
    "PIP_PYTHON",
    "PIP_UPGRADE",
    "PIP_REQUIRE_HASHES",
    "UV_REQUIRE_HASHES",
    "UV_SYSTEM_PYTHON",
];

pub struct Install<'a> {
    pub needs: &'a Needs,
    /// The user's environment.
    pub environment: &'a Environment,
    /// The virtual environment to install into.
    pub prefix: &'a Path,
    /// A script that runs pip, if there is one.
    pub pip: Option<&'a Path>,
    /// A folder for the installer's input. It holds the tree's [`local_archives`] below `tree`.
    pub inputs: &'a Path,
    pub checkout: &'a Path,
    /// The project's folder in the checkout, whose settings the installer follows.
    pub project: &'a str,
    pub log: &'a Path,
}

impl Install<'_> {
    pub fn run(&self) -> Result<()> {
        let (name, installer) = self.installer()?;
        let mut process = installer
            .cwd(&self.folder())
            .env("PYTHONDONTWRITEBYTECODE", "1");
        for variable in MISLEADING_VARIABLES {
            process = process.without(variable);
        }

        // The requirements file names the constraints, because uv splits the value of `-c` at spaces.
        let constraints: Vec<&str> = self.needs.constraints.iter().map(String::as_str).collect();
        files::write(&self.inputs.join("constraints.txt"), constraints.join("\n"))?;
        let requirements = self.inputs.join("requirements.txt");
        files::write(&requirements, self.requirement_lines().join("\n"))?;

        let ended = process
            .arg("-r")
            .arg(requirements)
            .supervise(TIMEOUT, self.log, || {})?;
        if ended.exit.success() {
            return Ok(());
        }

        // Both installers end a very long line with these words, where they would be cut off.
        if ended.mentions_full_disk() {
            return Err(Error::full_disk(format!(
                "the disk filled up while {name} ran"
            )));
        }

        let said = text::last_lines(&ended.stderr, 6);
        Err(Error::new(format!("{name} {}:\n{said}", ended.exit)))
    }

    /// A project that only a change has is not in the checkout.
    fn folder(&self) -> PathBuf {
        let folder = self.checkout.join(self.project);
        if folder.is_dir() {
            folder
        } else {
            self.checkout.to_owned()
        }
    }

    fn installer(&self) -> Result<(&'static str, Process)> {
        let python = self.prefix.join("bin/python");

        let beside_python =
            Some(self.environment.bin.join("uv")).filter(|uv| unix::is_executable(uv));
        if let Some(uv) = find_program("uv").or(beside_python) {
            let uv = Process::untrusted(uv)
                .args(["pip", "install", "--quiet", "--python"])
                .arg(python);
            let uv = index_settings::pass_to_uv(uv, &self.environment.prefix, &self.folder());
            return Ok(("uv", uv));
        }

        let Some(pip) = self.pip else {
            return Err(Error::new("neither uv nor pip is at hand"));
        };
        let pip = Process::untrusted(python)
            .arg(pip)
            .args([
                "install",
                "--no-user",
                "--no-input",
                "--disable-pip-version-check",
            ])
            .args(["--no-warn-script-location", "--no-warn-conflicts"]);
        Ok(("pip", pip))
    }

    fn requirement_lines(&self) -> Vec<String> {
        let mut lines = vec!["-c constraints.txt".to_owned()];

        for option in &self.needs.index_options {
            match option {
                IndexOption::Index(url) => lines.push(format!("--index-url {url}")),
                IndexOption::ExtraIndex(url) => lines.push(format!("--extra-index-url {url}")),
                IndexOption::NoIndex => lines.push("--no-index".to_owned()),
                IndexOption::FindLinks(place) => {
                    lines.extend(
                        self.locate(place)
                            .iter()
                            .map(|url| format!("--find-links {url}")),
                    );
                }
            }
        }

        for requirement in self.needs.wanted.union(&self.needs.kept) {
            let located =
                archive_path(requirement).and_then(|path| self.locate(&path).into_iter().next());
            lines.push(located.unwrap_or_else(|| requirement.clone()));
        }
        lines
    }

    /// The URLs for a place. A relative path may be tracked, or be in the checkout only.
    fn locate(&self, place: &str) -> Vec<String> {
        if !declarations::is_relative(place) {
            return vec![place.to_owned()];
        }

        [
            self.inputs.join("tree").join(place),
            self.checkout.join(place),
        ]
        .into_iter()
        .filter(|path| path.exists())
        .filter_map(|path| url::Url::from_file_path(path).ok())
        .map(String::from)
        .collect()
    }
}

/// Whether the installer has to be given files of the tree.
pub fn names_local_places(needs: &Needs) -> bool {
    !local_places(needs).is_empty()
}

/// The packages that the tree itself holds, where `needs` points to them.
pub fn local_archives(needs: &Needs, tree: &Listing) -> Listing {
    let places = local_places(needs);

    let mut archives = BTreeMap::new();
    for (path, id) in tree {
        let is_named = places
            .iter()
            .any(|place| place == path || place == layout::parent(path));
        if is_named && declarations::is_archive(path) {
            archives.insert(path.clone(), id.clone());
        }
    }
    archives
}

fn local_places(needs: &Needs) -> Vec<String> {
    let mut places: Vec<String> = needs
        .wanted
        .iter()
        .filter_map(|text| archive_path(text))
        .collect();
    for option in &needs.index_options {
        if let IndexOption::FindLinks(place) = option
            && declarations::is_relative(place)
        {
            places.push(place.clone());
        }
    }
    places
}

/// The path in a requirement such as `./vendor/till-2.0-py3-none-any.whl`.
fn archive_path(requirement: &str) -> Option<String> {
    let is_path = declarations::is_relative(requirement) && declarations::is_archive(requirement);
    is_path.then(|| layout::normalize(requirement))
}
