//! Builds layers in the cache, and finds them again.
//!
//! A layer is built in a temporary folder and gets its name only when it is whole. The name is a
//! digest of what it was built for, so every tree with the same needs shares it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::catalog::Catalog;
use super::installer::{self, Install};
use super::needs::Needs;
use crate::cache::key::Key;
use crate::cache::{Cache, JsonCache, LAST_USE, LAYERS};
use crate::error::{Error, IoContext, Result};
use crate::git::Commit;
use crate::git::store::Listing;
use crate::policy::Policy;
use crate::python::environment::Environment;
use crate::python::packages::{self, Contents, Packages, Question, Stage, Standing};
use crate::sys::console::{Progress, WithoutTerminal};
use crate::sys::files::{self, Lock};
use crate::text;

/// The folder in a layer's folder that is laid out as a virtual environment is.
const PREFIX: &str = "prefix";

/// Whether layers may be built.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Installing {
    Allowed,
    /// No installer is started. A layer that is there already is used.
    Offline,
    /// By `install: false`.
    TurnedOff,
}

impl Installing {
    pub fn of(policy: &Policy, is_offline: bool) -> Self {
        if !policy.install.is_on {
            Self::TurnedOff
        } else if is_offline {
            Self::Offline
        } else {
            Self::Allowed
        }
    }
}

pub struct Layer {
    folder: PathBuf,
    manifest: Manifest,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    contents: Contents,
    /// The projects whose entry points it replaces, and a digest of the new ones.
    projects: BTreeSet<String>,
    entry_points: String,
    /// What [`file_sizes`] gave when it was finished.
    file_sizes: String,
}

impl Layer {
    /// `None` if there is no whole layer in the folder.
    fn open(folder: &Path) -> Option<Self> {
        let manifest: Manifest = JsonCache::at(folder).get(&Key::LayerManifest)?;
        let is_whole = manifest.file_sizes == file_sizes(&folder.join(PREFIX));
        is_whole.then(|| Self {
            folder: folder.to_owned(),
            manifest,
        })
    }

    pub fn prefix(&self) -> PathBuf {
        self.folder.join(PREFIX)
    }

    /// The files and folders of the user's environment that must not be found.
    pub fn hidden(&self) -> &[PathBuf] {
        &self.manifest.contents.hidden
    }

    /// Two layers with the same packages give the same results, whatever they were built for.
    pub fn fingerprint(&self) -> String {
        text::digest(&(&self.manifest.contents, &self.manifest.entry_points))
    }

    pub fn additions(&self) -> Vec<String> {
        let mut additions = Vec::new();
        for package in &self.manifest.contents.packages {
            let new = format!("`{} {}`", package.name, package.version);
            additions.push(match &package.replaces {
                Some(old) => format!("{new} (in place of {old})"),
                None => new,
            });
        }
        for project in &self.manifest.projects {
            additions.push(format!("the entry points of `{project}`"));
        }
        additions
    }
}

/// Asks for the layer that one tree needs above one environment.
pub struct Order<'a> {
    pub needs: &'a Needs,
    pub commit: &'a Commit,
    pub project: &'a str,
    pub environment: &'a Environment,
    /// Stands for what the environment has installed.
    pub identity: &'a str,
    pub packages: Packages<'a>,
    pub catalog: &'a Catalog<'a>,
    pub cache: &'a Cache,
    pub installing: Installing,
}

impl Order<'_> {
    /// The name of the layer's folder.
    pub fn name(&self) -> Result<String> {
        let inputs = (
            self.needs,
            self.archives()?,
            self.identity,
            packages::SCRIPTS,
        );
        Ok(text::digest(&inputs))
    }

    fn archives(&self) -> Result<Listing> {
        if !installer::names_local_places(self.needs) {
            return Ok(Listing::new());
        }
        Ok(installer::local_archives(
            self.needs,
            &*self.catalog.listing(self.commit)?,
        ))
    }

    /// Fails where the layer is not to be had without starting a forbidden installer.
    pub fn require_permission(&self) -> Result<()> {
        match self.installing {
            Installing::TurnedOff => Err(Error::new("the policy says `install: false`")),
            Installing::Offline
                if !self.needs.wanted.is_empty() && Layer::open(&self.folder()?).is_none() =>
            {
                Err(Error::new("nothing is installed with --offline"))
            }
            Installing::Offline | Installing::Allowed => Ok(()),
        }
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(self.cache.path(LAYERS).join(self.name()?))
    }

    pub fn find_or_build(&self) -> Result<Layer> {
        self.require_permission()?;

        let folder = self.folder()?;
        let layer = match Layer::open(&folder) {
            Some(layer) => layer,
            None => self.build(&folder)?,
        };

        files::write(
            &folder.join(LAST_USE),
            "The age of this file says when the layer was last used.\n",
        )?;
        Ok(layer)
    }

    fn build(&self, folder: &Path) -> Result<Layer> {
        let layers = self.cache.path(LAYERS);
        files::create_folder(&layers)?;
        let temporary = tempfile::Builder::new()
            .prefix("unfinished-")
            .tempdir_in(&layers)
            .at("write to", &layers)?;

        let unfinished = temporary.path().join("layer");
        let manifest = self.fill(&unfinished.join(PREFIX), temporary.path())?;
        JsonCache::at(&unfinished).put(&Key::LayerManifest, &manifest)?;

        // Another process may have built the same layer meanwhile, and be running tests with it.
        let _lock = Lock::beside(folder)?;
        if let Some(layer) = Layer::open(folder) {
            return Ok(layer);
        }
        files::remove(folder)?;
        fs::rename(&unfinished, folder).at("create", folder)?;

        Ok(Layer {
            folder: folder.to_owned(),
            manifest,
        })
    }

    fn fill(&self, prefix: &Path, inputs: &Path) -> Result<Manifest> {
        let needs = self.needs;
        let site = self.environment.site_in(prefix);
        let stage = Stage {
            prefix,
            site: &site,
            sites: &self.environment.sites,
            checkouts: self.environment.aliases.keys().collect(),
            own_names: &needs.own_names,
            from_urls: &needs.from_urls,
            entry_points: &needs.entry_points,
        };

        let staged = self.packages.stage(&stage)?;
        if !needs.wanted.is_empty() {
            self.install(prefix, inputs, staged.pip.as_deref())?;
        }
        let contents = self.packages.finish(&stage)?;
        self.require_satisfied(site)?;

        Ok(Manifest {
            contents,
            projects: needs.entry_points.keys().cloned().collect(),
            entry_points: text::digest(&needs.entry_points),
            file_sizes: file_sizes(prefix),
        })
    }

    fn install(&self, prefix: &Path, inputs: &Path, pip: Option<&Path>) -> Result<()> {
        let _progress = Progress::start(
            &format!("installing {}", self.needs.describe()),
            WithoutTerminal::Announce,
        );

        for path in self.archives()?.keys() {
            let content = self
                .catalog
                .store
                .file(self.commit, path)?
                .unwrap_or_default();
            files::write(&inputs.join("tree").join(path), content)?;
        }

        let install = Install {
            needs: self.needs,
            environment: self.environment,
            prefix,
            pip,
            inputs,
            checkout: self.packages.checkout,
            project: self.project,
            log: &self.cache.new_log(),
        };
        install.run()
    }

    /// An installer's settings, such as an override, can make it succeed with other versions.
    fn require_satisfied(&self, site: PathBuf) -> Result<()> {
        if self.needs.wanted.is_empty() {
            return Ok(());
        }

        let inventory = self.packages.inventory(&Question {
            requirements: self.needs.wanted.clone(),
            above: vec![site],
            ..Question::default()
        })?;
        for (requirement, standing) in &inventory.standings {
            if matches!(standing, Standing::Unmet | Standing::Missing) {
                return Err(Error::new(format!(
                    "the installer ended without satisfying `{requirement}`"
                )));
            }
        }
        Ok(())
    }
}

/// Changes when a file is lost, added or emptied. Bytecode is left out, since runs write it.
fn file_sizes(prefix: &Path) -> String {
    let walk = WalkDir::new(prefix).sort_by_file_name().into_iter();

    let mut sizes = Vec::new();
    for entry in walk
        .filter_entry(|entry| entry.file_name() != "__pycache__")
        .flatten()
    {
        if !entry.file_type().is_dir() {
            let size = fs::metadata(entry.path())
                .map(|metadata| metadata.len())
                .ok();
            sizes.push((entry.file_name().to_string_lossy().into_owned(), size));
        }
    }
    text::digest(&sizes)
}
