//! Compares the trees of one invocation, and then settles for any tree what it runs with.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::advice;
use super::catalog::Catalog;
use super::declarations::{self, Declarations};
use super::differences::{self, Differences};
use super::fit::{Fit, Unfit};
use super::layer::{Installing, Layer, Order};
use super::needs::{Needs, Situation};
use super::products::Products;
use super::project::Project;
use crate::cache::key::{Fingerprint, Key};
use crate::cache::{Cache, LAYERS};
use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Commit, TreeId};
use crate::python::environment::{Environment, variables};
use crate::python::layout;
use crate::python::packages::{self, Packages, Question};

/// What [`Dependencies`] are worked out from.
pub struct Sources<'a, 'b> {
    pub store: &'a Store,
    pub cache: &'a Cache,
    pub base: &'b Commit,
    /// The tree of each change, merged onto the base by itself.
    pub changed: &'b [Commit],
    pub projects: Vec<ProjectPython<'b>>,
    /// The paths of the files that are copied from the checkout.
    pub carried: Vec<&'b str>,
    pub runs_pytest: bool,
    pub installing: Installing,
}

/// The user's Python for the project in one folder.
#[derive(Clone, Copy)]
pub struct ProjectPython<'a> {
    pub folder: &'a str,
    pub python: &'a Path,
    pub environment: &'a Environment,
}

/// What a check would do for a tree.
pub enum Forecast {
    Fits,
    /// The text names what would be installed.
    Installs(String),
    Unfit(Unfit),
}

pub struct Dependencies<'a> {
    catalog: Catalog<'a>,
    cache: &'a Cache,
    /// The folder of all layers.
    layers: PathBuf,
    base: Commit,
    installing: Installing,
    /// Only those in which something differs.
    projects: Vec<Project>,
    products: Products,
    /// The changed trees that declare something else than the base.
    differing_trees: HashSet<TreeId>,
    /// Holding this lock also keeps two threads from building the same layer.
    settled: Mutex<Settled>,
}

#[derive(Default)]
struct Settled {
    trees: HashMap<TreeId, std::result::Result<Fit, Unfit>>,
    /// By name. A failed install is not tried again in this invocation.
    layers: HashMap<String, std::result::Result<Arc<Layer>, String>>,
}

impl<'a> Dependencies<'a> {
    /// `None` if no declaration differs, which is found out without starting Python.
    pub fn compare(sources: &Sources<'a, '_>) -> Result<Option<Self>> {
        let catalog = Catalog::new(sources.store, sources.cache.results());
        let edited = catalog.edited(sources.base, sources.changed)?;
        let all_edited: BTreeSet<&String> = edited.iter().flatten().collect();

        let mut found = Self {
            products: Products::find(&sources.store.repo, &all_edited, &sources.carried)?,
            catalog,
            cache: sources.cache,
            layers: sources.cache.path(LAYERS),
            base: sources.base.clone(),
            installing: sources.installing,
            projects: Vec::new(),
            differing_trees: HashSet::new(),
            settled: Mutex::default(),
        };

        for (commit, paths) in sources.changed.iter().zip(&edited) {
            if paths.iter().any(|path| found.products.depends_on(path)) {
                found.differing_trees.insert(commit.tree.clone());
            }
        }
        for &project in &sources.projects {
            found.compare_project(sources, &edited, project)?;
        }

        let differs = !found.projects.is_empty() || !found.products.is_empty();
        Ok(differs.then_some(found))
    }

    fn compare_project(
        &mut self,
        sources: &Sources<'_, '_>,
        edited: &[BTreeSet<String>],
        project: ProjectPython<'_>,
    ) -> Result<()> {
        let ProjectPython {
            folder,
            python,
            environment,
        } = project;
        let base = self.catalog.of_commit(sources.base, folder)?;
        let is_read =
            |path: &String| declarations::is_declaration_file(path) || base.files.contains(path);

        let mut among_trees = Differences::default();
        let mut question = Question::default();
        let mut files = base.files.clone();
        for (commit, paths) in sources.changed.iter().zip(edited) {
            if !paths.iter().any(is_read) {
                continue;
            }

            let declared = self.catalog.of_commit(commit, folder)?;
            if declared != base {
                self.differing_trees.insert(commit.tree.clone());
                among_trees.add(&base, &declared);
                ask_about(&mut question, &declared);
                files.extend(declared.files);
            }
        }

        let checkout = self.catalog.of_checkout(&files, folder)?;
        let mut with_checkout = among_trees.clone();
        with_checkout.add(&base, &checkout);
        if with_checkout.is_empty() {
            return Ok(());
        }

        ask_about(&mut question, &base);
        ask_about(&mut question, &checkout);
        let key = Key::Inventory {
            environment: &environment.fingerprint(),
            question: &Fingerprint::of(&(
                &question,
                packages::SCRIPTS,
                python.to_string_lossy(),
                variables(),
            )),
        };
        let inventory = self
            .catalog
            .cached(&key, || self.packages(python).inventory(&question))
            .map_err(|error| {
                error.within("cannot compare the installed packages with the declared ones")
            })?;

        self.projects.push(Project {
            folder: folder.to_owned(),
            python: python.to_owned(),
            environment: environment.clone(),
            situation: Situation {
                inventory,
                base,
                checkout,
                runs_pytest: sources.runs_pytest,
            },
            among_trees,
            with_checkout,
        });
        Ok(())
    }

    fn packages<'b>(&'b self, python: &'b Path) -> Packages<'b> {
        Packages {
            python,
            checkout: &self.catalog.store.repo.root,
            scratch: &self.layers,
        }
    }

    /// Stands for all that decides which layers a tree gets, apart from the tree and the environment.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut inputs = Vec::new();
        for project in &self.projects {
            inputs.push((
                &project.folder,
                &project.with_checkout,
                &project.situation.checkout,
            ));
        }
        Fingerprint::of(&inputs)
    }

    /// Whether one of the changed trees declares something else than the base.
    pub fn differs_from_base(&self, changed: &Commit) -> bool {
        self.differing_trees.contains(&changed.tree)
    }

    /// The packages that a changed tree no longer asks for.
    pub fn removed_packages(&self, changed: &Commit) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for project in &self.projects {
            let declared = self.catalog.of_commit(changed, &project.folder)?;
            names.extend(differences::removed_packages(
                &project.situation.base,
                &declared,
            ));
        }
        Ok(names)
    }

    /// Makes the environments fit a tree, by finding or building its layers.
    pub fn fit(&self, commit: &Commit) -> Result<std::result::Result<Fit, Unfit>> {
        let mut settled = self.settled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = settled.trees.get(&commit.tree) {
            return Ok(known.clone());
        }

        let outcome = self.settle(commit, &mut settled)?;
        settled.trees.insert(commit.tree.clone(), outcome.clone());
        Ok(outcome)
    }

    /// What the base was given, if it was needed.
    pub fn fit_of_base(&self) -> Option<Fit> {
        let settled = self.settled.lock().unwrap_or_else(PoisonError::into_inner);
        settled.trees.get(&self.base.tree)?.clone().ok()
    }

    fn settle(
        &self,
        commit: &Commit,
        settled: &mut Settled,
    ) -> Result<std::result::Result<Fit, Unfit>> {
        if let Some(unfit) = self.beyond_installing(commit)? {
            return Ok(Err(unfit));
        }

        let mut fit = Fit::default();
        for project in &self.projects {
            let mut outcome = self.layer_for(project, commit, &project.with_checkout, settled)?;
            if let Err(unfit) = &outcome {
                fit.shortfall = Some(unfit.summary().to_owned());
                outcome = self.layer_for(project, commit, &project.among_trees, settled)?;
            }

            match outcome {
                Ok(Some(layer)) => {
                    fit.layers.insert(project.folder.clone(), layer);
                }
                Ok(None) => {}
                Err(unfit) => return Ok(Err(unfit)),
            }
        }
        Ok(Ok(fit))
    }

    /// The layer that satisfies a tree in these points. `None` if it needs none.
    fn layer_for(
        &self,
        project: &Project,
        commit: &Commit,
        differences: &Differences,
        settled: &mut Settled,
    ) -> Result<std::result::Result<Option<Arc<Layer>>, Unfit>> {
        let declared = self.catalog.of_commit(commit, &project.folder)?;
        let Some(needs) = project.situation.needs(&declared, differences) else {
            return Ok(Ok(None));
        };

        Ok(
            match provide(&self.order(project, commit, &needs), settled)? {
                Ok(layer) => Ok(Some(layer)),
                Err(reason) => Err(project.unfit(&declared, &needs, &reason)),
            },
        )
    }

    /// Like [`Self::fit`], but installs nothing.
    pub fn forecast(&self, commit: &Commit) -> Result<Forecast> {
        if let Some(unfit) = self.beyond_installing(commit)? {
            return Ok(Forecast::Unfit(unfit));
        }

        let mut installs = Vec::new();
        for project in &self.projects {
            let declared = self.catalog.of_commit(commit, &project.folder)?;
            let Some(needs) = project.situation.needs(&declared, &project.with_checkout) else {
                continue;
            };

            match self.order(project, commit, &needs).require_permission() {
                Ok(()) => installs.push(needs.describe()),
                Err(reason)
                    if project
                        .situation
                        .needs(&declared, &project.among_trees)
                        .is_some() =>
                {
                    return Ok(Forecast::Unfit(project.unfit(
                        &declared,
                        &needs,
                        &reason.to_string(),
                    )));
                }
                Err(_) => {}
            }
        }

        if installs.is_empty() {
            return Ok(Forecast::Fits);
        }
        Ok(Forecast::Installs(installs.join("; ")))
    }

    /// Finds what no layer can mend.
    fn beyond_installing(&self, commit: &Commit) -> Result<Option<Unfit>> {
        for project in &self.projects {
            if let Some(unfit) = project.unreadable(&self.catalog, commit)? {
                return Ok(Some(unfit));
            }
        }

        if self.products.is_empty() {
            return Ok(None);
        }
        let Some(outdated) = self.products.outdated(&*self.catalog.listing(commit)?) else {
            return Ok(None);
        };

        let declared = self.catalog.of_commit(commit, layout::TOP)?;
        let mut setup = advice::python_setup(&declared, layout::TOP);
        if let Some(command) = advice::node_setup(outdated.source) {
            setup = format!("{command} && {setup}");
        }
        let cause = format!(
            "has another `{}` than the checkout, so the checkout's `{}` does not fit it",
            outdated.source, outdated.product
        );
        Ok(Some(Unfit { cause, setup }))
    }

    fn order<'b>(
        &'b self,
        project: &'b Project,
        commit: &'b Commit,
        needs: &'b Needs,
    ) -> Order<'b> {
        Order {
            needs,
            commit,
            project: &project.folder,
            environment: &project.environment,
            identity: &project.situation.inventory.identity,
            packages: self.packages(&project.python),
            catalog: &self.catalog,
            cache: self.cache,
            installing: self.installing,
        }
    }
}

fn ask_about(question: &mut Question, declared: &Declarations) {
    let texts = declared
        .requirements
        .iter()
        .map(|requirement| requirement.text.clone());
    question.requirements.extend(texts);
    question
        .own_names
        .extend(declared.own_names.iter().cloned());
}

/// Gives the layer, or the reason why there is none.
fn provide(
    order: &Order<'_>,
    settled: &mut Settled,
) -> Result<std::result::Result<Arc<Layer>, String>> {
    let name = order.name()?;
    if let Some(known) = settled.layers.get(&name) {
        return Ok(known.clone());
    }

    let outcome = match order.find_or_build() {
        Ok(layer) => Ok(Arc::new(layer)),
        Err(error) if error.is_full_disk() => return Err(error),
        Err(Error::Failed { cause, .. }) => Err(cause),
        Err(interrupted) => return Err(interrupted),
    };
    settled.layers.insert(name, outcome.clone());
    Ok(outcome)
}
