//! Finds out which GitHub and which repository to talk to, and with which token.

use url::Url;

use super::address::{Address, is_repository_name};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::remote::Remote;
use crate::sys::env;
use crate::sys::process::{Process, find_program};

const PUBLIC_API: &str = "https://api.github.com";

/// A repository on github.com or on an Enterprise server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    /// The root of the REST API.
    pub api: Url,
    /// `owner/name`.
    pub repository: String,
}

/// Which remotes are taken for GitHub.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hosts {
    /// Those whose address looks like GitHub's.
    OnlyGithub,
    /// An address that does not is taken for an Enterprise server.
    Any,
}

/// It has no `Debug`, so that it cannot slip into a log.
pub struct Token {
    pub secret: String,
    /// The variable or the command that gave it.
    pub source: &'static str,
}

impl Site {
    /// Goes by a workflow's variables, and else by the remote.
    pub fn detect(repo: Option<&Repo>, hosts: Hosts) -> Result<Option<Self>> {
        let address = match repo {
            Some(repo) => address_of_remote(repo)?,
            None => None,
        };

        let repository = if let Some(named) = env::variable(env::GITHUB_REPOSITORY) {
            named
        } else if let Some(address) = &address
            && (hosts == Hosts::Any || address.is_on_github())
        {
            address.repository.clone()
        } else {
            return Ok(None);
        };

        if !is_repository_name(&repository) {
            let cause = format!("GITHUB_REPOSITORY is `{repository}`");
            return Err(Error::new(cause).hint("set it to OWNER/NAME"));
        }

        let api = parse_api_root(&api_root(&repository, address.as_ref()))?;
        Ok(Some(Self { api, repository }))
    }

    /// For a command that cannot do without GitHub.
    pub fn require(repo: Option<&Repo>) -> Result<Self> {
        Self::detect(repo, Hosts::Any)?.ok_or_else(|| {
            Error::new("cannot tell which GitHub repository this is")
                .hint("add a remote on GitHub, or set GITHUB_REPOSITORY to OWNER/NAME")
        })
    }

    /// The host that serves the repository itself.
    pub(super) fn host(&self) -> &str {
        let host = self.api.host_str().unwrap_or_default();
        host.strip_prefix("api.").unwrap_or(host)
    }

    fn is_enterprise_server(&self) -> bool {
        self.host() != "github.com" && !self.host().ends_with(".ghe.com")
    }

    pub fn token(&self) -> Result<Option<Token>> {
        let Some(Token { secret, source }) = self.find_token() else {
            return Ok(None);
        };

        let secret = secret.trim().to_owned();
        if secret.is_empty() {
            return Ok(None);
        }

        // octocrab panics on a token that cannot go into a header.
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let cause = format!("the token from {source} holds characters that no token has");
            return Err(Error::new(cause).hint("set it again"));
        }

        Ok(Some(Token { secret, source }))
    }

    fn find_token(&self) -> Option<Token> {
        let mut sources = vec![env::GITHUB_TOKEN, env::GH_TOKEN];

        // A workflow's own token is always for the host that runs it.
        if self.is_enterprise_server() && env::variable(env::GITHUB_ACTIONS).is_none() {
            sources.insert(0, env::GH_ENTERPRISE_TOKEN);
        }

        for source in sources {
            if let Some(secret) = env::variable(source) {
                return Some(Token { secret, source });
            }
        }

        let Some(secret) = self.ask_gh_for_token() else {
            log::debug!("no token in GITHUB_TOKEN, in GH_TOKEN or from gh; going on without one");
            return None;
        };
        Some(Token {
            secret,
            source: "gh auth token",
        })
    }

    fn ask_gh_for_token(&self) -> Option<String> {
        let output = Process::new(find_program("gh")?)
            .args(["auth", "token", "--hostname", self.host()])
            .output()
            .ok()?;
        if !output.status.success() {
            return None;
        }

        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn address_of_remote(repo: &Repo) -> Result<Option<Address>> {
    match Remote::of(repo)? {
        Some(remote) => Address::of(repo, &remote.name),
        None => Ok(None),
    }
}

fn api_root(repository: &str, remote: Option<&Address>) -> String {
    if let Some(api) = env::variable(env::GITHUB_API_URL) {
        return api;
    }

    if let Some(server) = env::variable(env::GITHUB_SERVER_URL) {
        let url = format!("{}/{repository}", server.trim_end_matches('/'));
        if let Some(address) = Address::parse(&url) {
            return address.api();
        }
    }

    match remote {
        Some(address) => address.api(),
        None => PUBLIC_API.to_owned(),
    }
}

fn parse_api_root(api: &str) -> Result<Url> {
    match Url::parse(api.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Error::new(format!("GITHUB_API_URL is `{api}`"))
            .hint("set it to an address such as https://HOST/api/v3")),
    }
}
