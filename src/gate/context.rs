//! What every step of the gate needs: the repository, the cache, the options and GitHub.

use std::cell::{Cell, OnceCell};

use super::options::Options;
use crate::cache::{Cache, upkeep};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::store::Store;
use crate::github::client::Client;
use crate::github::git_auth;
use crate::github::retry::Retries;
use crate::github::site::Site;
use crate::sys::console;

pub struct Gate {
    pub store: Store,
    pub cache: Cache,
    pub options: Options,
    github: OnceCell<Client>,
    has_lost_network: Cell<bool>,
    /// This process has listed the pull requests, so the cached list is current.
    pub(super) has_listed_pulls: Cell<bool>,
}

impl Gate {
    /// Opens the repository around the current folder, and trims the cache if that is due.
    pub fn discover(options: Options) -> Result<Self> {
        let repo = Repo::discover()?;
        upkeep::tidy_quietly();

        Self::open(repo, options)
    }

    pub fn open(mut repo: Repo, options: Options) -> Result<Self> {
        git_auth::authenticate_fetches(&mut repo)?;

        let cache = Cache::open(&repo.root, &repo.common_dir)?;
        let store = Store::open(repo, cache.store_folder())?;

        Ok(Self {
            store,
            cache,
            options,
            github: OnceCell::new(),
            has_lost_network: Cell::new(false),
            has_listed_pulls: Cell::new(false),
        })
    }

    pub fn repo(&self) -> &Repo {
        &self.store.repo
    }

    pub fn is_offline(&self) -> bool {
        self.options.offline || self.has_lost_network.get()
    }

    /// Carries on without the network. In a hook, losing GitHub is no reason to refuse a push.
    pub fn go_offline(&self, error: &Error) {
        if self.has_lost_network.get() {
            return;
        }

        self.has_lost_network.set(true);
        console::warn(format!(
            "{error}\n  going on with the base and the siblings as they were last seen"
        ));
    }

    pub fn site(&self) -> Result<Site> {
        Site::require(Some(self.repo()))
    }

    /// The client is started on first use, so that a local check never pays for it.
    pub fn github(&self) -> Result<&Client> {
        if let Some(client) = self.github.get() {
            return Ok(client);
        }

        let retries = if self.options.in_hook {
            Retries::BRIEF
        } else {
            Retries::FULL
        };
        let client = Client::new(self.site()?, retries)?;

        Ok(self.github.get_or_init(|| client))
    }
}
