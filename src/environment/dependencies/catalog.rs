//! Reads declarations from commits and from the checkout, and caches them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use super::declarations::{self, Declarations};
use super::products;
use crate::cache::JsonCache;
use crate::cache::key::{Fingerprint, Key};
use crate::error::Result;
use crate::git::store::{Listing, Store};
use crate::git::{Commit, TreeId};
use crate::sys::files;
use crate::text::decode::Text;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Catalog<'a> {
    pub store: &'a Store,
    cache: JsonCache,
    /// A tree is read once for each project, so the last listing is kept.
    last_listing: Mutex<Option<(TreeId, Arc<Listing>)>>,
    /// By the id of the content. Most files are the same in all trees.
    texts: Mutex<HashMap<String, String>>,
}

impl<'a> Catalog<'a> {
    pub fn new(store: &'a Store, cache: JsonCache) -> Self {
        Self {
            store,
            cache,
            last_listing: Mutex::default(),
            texts: Mutex::default(),
        }
    }

    /// For each of the `changed` trees, the edited files that could matter to an environment.
    pub fn edited(&self, base: &Commit, changed: &[Commit]) -> Result<Vec<BTreeSet<String>>> {
        let trees: Vec<&TreeId> = changed.iter().map(|commit| &commit.tree).collect();
        let key = Key::EditedDeclarations {
            base_tree: &base.tree,
            changed_trees: &Fingerprint::of(&trees),
            version: VERSION,
        };

        self.cached(&key, || {
            let mut edited = Vec::new();
            for edits in self.store.edits(&base.tree, &trees)? {
                let paths = edits.into_iter().map(|edit| edit.path);
                edited.push(paths.filter(|path| could_matter(path)).collect());
            }
            Ok(edited)
        })
    }

    /// What a commit declares for the project in the folder `project`.
    pub fn of_commit(&self, commit: &Commit, project: &str) -> Result<Declarations> {
        let key = Key::Declarations {
            source: &Fingerprint::of(&commit.tree),
            project,
            version: VERSION,
        };

        self.cached(&key, || {
            let listing = self.listing(commit)?;
            let paths = listing.keys().cloned().collect();
            declarations::read(&paths, project, &|path| {
                self.text(commit, path, &listing[path])
            })
        })
    }

    /// What the checkout's copies of `paths` declare, whether they are committed or not.
    pub fn of_checkout(&self, paths: &BTreeSet<String>, project: &str) -> Result<Declarations> {
        let checkout = &self.store.repo.root;

        let mut stamps = BTreeMap::new();
        for path in paths {
            if let Some(stamp) = files::stamp(&checkout.join(path)) {
                stamps.insert(path.clone(), stamp);
            }
        }
        let key = Key::Declarations {
            source: &Fingerprint::of(&(checkout.to_string_lossy(), &stamps)),
            project,
            version: VERSION,
        };

        // A file that cannot be read only makes the checkout differ from the trees.
        let read = |path: &str| {
            let text = files::read_text(&checkout.join(path)).ok().flatten();
            Ok(text.map(|text| text.normalized()))
        };
        self.cached(&key, || {
            declarations::read(&stamps.keys().cloned().collect(), project, &read)
        })
    }

    pub fn listing(&self, commit: &Commit) -> Result<Arc<Listing>> {
        let mut last = self
            .last_listing
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((tree, listing)) = &*last
            && *tree == commit.tree
        {
            return Ok(listing.clone());
        }

        let listing = Arc::new(self.store.blobs(commit)?);
        *last = Some((commit.tree.clone(), listing.clone()));
        Ok(listing)
    }

    fn text(&self, commit: &Commit, path: &str, id: &str) -> Result<Option<String>> {
        let mut texts = self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(text) = texts.get(id) {
            return Ok(Some(text.clone()));
        }

        // `pip freeze` in PowerShell writes UTF-16, which installers accept.
        let Some(bytes) = self.store.file(commit, path)? else {
            return Ok(None);
        };
        let text = match Text::decode(&bytes) {
            Ok(text) => text.normalized(),
            Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
        };

        // A link keeps its id when the file that it leads to is edited.
        if self.store.is_id_of(id, &bytes) {
            texts.insert(id.to_owned(), text.clone());
        }
        Ok(Some(text))
    }

    pub fn cached<T>(&self, key: &Key<'_>, make: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        if let Some(known) = self.cache.get(key) {
            return Ok(known);
        }

        let made = make()?;
        self.cache.put(key, &made)?;
        Ok(made)
    }
}

fn could_matter(path: &str) -> bool {
    declarations::is_declaration_file(path)
        || declarations::could_be_included(path)
        || products::could_be_source(path)
}
