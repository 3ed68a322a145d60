//! Built files and `node_modules` come from the checkout, and no metadata says what they were made
//! from. They are taken to fit the checkout's sources, and so no tree with other sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{advice, declarations};
use crate::error::Result;
use crate::git::Repo;
use crate::git::store::Listing;
use crate::python::layout;

/// A source that some tree edits, and whose product is taken from a checkout.
struct Source {
    /// The path of the product.
    product: String,
    /// The id of the checkout's content. `None` if it has no such file.
    in_checkout: Option<String>,
}

#[derive(Default)]
pub struct Products {
    sources: BTreeMap<String, Source>,
}

/// A source that is not the one which its product was made from.
pub struct Outdated<'a> {
    pub source: &'a str,
    pub product: &'a str,
}

pub fn could_be_source(path: &str) -> bool {
    layout::is_native_source(path) || path.ends_with(".proto") || advice::node_setup(path).is_some()
}

impl Products {
    /// `edited` are the paths in which the trees differ, and `carried` those of the built files.
    pub fn find(repo: &Repo, edited: &BTreeSet<&String>, carried: &[&str]) -> Result<Self> {
        let checkouts = repo.checkouts()?;
        let holder_of = |product: &str| {
            checkouts
                .iter()
                .find(|checkout| checkout.join(product).exists())
        };

        let mut sources = BTreeMap::new();
        let mut by_checkout: BTreeMap<&PathBuf, Vec<&str>> = BTreeMap::new();
        for &path in edited.iter().filter(|path| could_be_source(path)) {
            let product = if advice::node_setup(path).is_some() {
                let modules = layout::join(layout::parent(path), "node_modules");
                Some(modules).filter(|modules| holder_of(modules).is_some())
            } else {
                let built = carried.iter().find(|built| is_product_of(built, path));
                built.map(ToString::to_string)
            };
            let Some(product) = product else {
                continue;
            };

            // A product that only the installed copy has was built from this checkout.
            let checkout = holder_of(&product).unwrap_or(&repo.root);
            if checkout.join(path).is_file() {
                by_checkout.entry(checkout).or_default().push(path);
            }
            sources.insert(
                path.clone(),
                Source {
                    product,
                    in_checkout: None,
                },
            );
        }

        for (checkout, paths) in by_checkout {
            let ids = content_ids(repo, checkout, &paths)?;
            for (path, id) in paths.iter().zip(ids.lines()) {
                if let Some(source) = sources.get_mut(*path) {
                    source.in_checkout = Some(id.to_owned());
                }
            }
        }
        Ok(Self { sources })
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn depends_on(&self, path: &str) -> bool {
        self.sources.contains_key(path)
    }

    /// The first product that does not fit a tree with these files.
    pub fn outdated(&self, tree: &Listing) -> Option<Outdated<'_>> {
        let (path, source) = self
            .sources
            .iter()
            .find(|(path, source)| tree.get(*path) != source.in_checkout.as_ref())?;
        Some(Outdated {
            source: path,
            product: &source.product,
        })
    }
}

/// The C file of an example or of a test's fixture is not compiled into the project's extension.
fn is_product_of(built: &str, source: &str) -> bool {
    let is_apart = |path| declarations::is_aside(path) || layout::is_test_code(path);
    layout::is_built_from(built, source) && (is_apart(built) || !is_apart(source))
}

/// One id to a line. Git applies the same filters as for a commit, such as for line endings.
fn content_ids(repo: &Repo, checkout: &Path, paths: &[&str]) -> Result<String> {
    repo.git_at(checkout)
        .args(["hash-object", "--"])
        .args(paths)
        .text()
}
