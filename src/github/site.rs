//! Which GitHub and which repository, and the token for them.

use base64::Engine;
use url::Url;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::remote::Remote;
use crate::sys::process::{Process, find_program};
use crate::sys::variable;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    pub api: Url,
    /// `owner/name`.
    pub repository: String,
}

/// A remote's URL, taken apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// The web address of its host.
    server: Url,
    pub repository: String,
}

fn is_repository_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/')
        .is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

impl Address {
    pub fn parse(remote: &str) -> Option<Self> {
        let url = match remote.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(remote),
            (host, path) => Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))),
        };
        let url = url.ok()?;
        let host = url.host_str()?.to_lowercase();
        // People with two accounts give github.com an alias in their SSH settings.
        let is_alias =
            host.starts_with("github.com-") || (host.starts_with("github") && !host.contains('.'));
        let server = match url.scheme() {
            _ if is_alias || matches!(host.as_str(), "ssh.github.com" | "www.github.com") => {
                "https://github.com".to_owned()
            }
            "http" | "https" => url.origin().ascii_serialization(),
            _ => format!("https://{host}"),
        };
        let repository = url
            .path()
            .trim_matches('/')
            .trim_end_matches(".git")
            .to_owned();
        is_repository_name(&repository).then_some(Self {
            server: Url::parse(&server).ok()?,
            repository,
        })
    }

    fn host(&self) -> &str {
        self.server.host_str().unwrap_or_default()
    }

    fn is_on_github(&self) -> bool {
        let host = self.host();
        let is_named = variable("GH_HOST").is_some_and(|named| named.eq_ignore_ascii_case(host))
            || variable("GITHUB_API_URL").is_some();
        is_named
            || host.starts_with("github.")
            || host.starts_with("ghe.")
            || host.ends_with(".ghe.com")
    }

    fn api(&self) -> String {
        match self.host() {
            host if host == "github.com" || host.ends_with(".ghe.com") => {
                format!("https://api.{host}")
            }
            _ => format!("{}api/v3", self.server),
        }
    }

    pub fn of(repo: &Repo, remote: &str) -> Result<Option<Self>> {
        let url = repo
            .config(&format!("remote.{remote}.url"))?
            .unwrap_or_else(|| remote.to_owned());
        match Self::parse(&url) {
            // A short form such as `gh:owner/name` is expanded by `url.*.insteadOf`.
            Some(address) if !address.host().contains('.') => Ok(Self::parse(
                &repo
                    .git()
                    .args(["ls-remote", "--get-url", "--", &url])
                    .text()?,
            )),
            address => Ok(address),
        }
    }
}

impl Site {
    /// With `insist`, any host is taken for GitHub Enterprise Server.
    pub fn detect(repo: Option<&Repo>, insist: bool) -> Result<Option<Self>> {
        let address = match repo
            .map(|repo| Ok::<_, Error>((repo, Remote::of(repo)?)))
            .transpose()?
        {
            Some((repo, Some(remote))) => Address::of(repo, &remote.name)?,
            _ => None,
        };
        let named = variable("GITHUB_REPOSITORY");
        let address = address.filter(|address| insist || named.is_some() || address.is_on_github());
        let Some(repository) = named.or_else(|| Some(address.as_ref()?.repository.clone())) else {
            return Ok(None);
        };
        if !is_repository_name(&repository) {
            return Err(Error::new(format!("GITHUB_REPOSITORY is `{repository}`"))
                .hint("set it to OWNER/NAME"));
        }
        let from_server = variable("GITHUB_SERVER_URL").and_then(|server| {
            Address::parse(&format!("{}/{repository}", server.trim_end_matches('/')))
        });
        let api = variable("GITHUB_API_URL")
            .or_else(|| from_server.or(address).map(|address| address.api()))
            .unwrap_or_else(|| "https://api.github.com".into());
        let parsed = Url::parse(api.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let api = parsed.ok_or_else(|| {
            Error::new(format!("GITHUB_API_URL is `{api}`"))
                .hint("set it to an address such as https://HOST/api/v3")
        })?;
        Ok(Some(Self { api, repository }))
    }

    pub fn require(repo: Option<&Repo>) -> Result<Self> {
        let unknown = || {
            Error::new("cannot tell which GitHub repository this is")
                .hint("add a remote on GitHub, or set GITHUB_REPOSITORY to OWNER/NAME")
        };
        Self::detect(repo, true)?.ok_or_else(unknown)
    }

    /// The host that serves the repository itself.
    fn host(&self) -> &str {
        let host = self.api.host_str().unwrap_or_default();
        host.strip_prefix("api.").unwrap_or(host)
    }

    /// The token, and where it came from.
    pub fn token(&self) -> Result<Option<(String, &'static str)>> {
        let from_gh = || {
            let done = Process::new(find_program("gh")?)
                .args(["auth", "token", "--hostname", self.host()])
                .output()
                .ok()?;
            done.status.success().then(|| {
                (
                    String::from_utf8_lossy(&done.stdout).into_owned(),
                    "gh auth token",
                )
            })
        };
        let found = ["GITHUB_TOKEN", "GH_TOKEN"]
            .into_iter()
            .find_map(|name| Some((variable(name)?, name)))
            .or_else(from_gh);
        match found
            .map(|(token, source)| (token.trim().to_owned(), source))
            .filter(|(token, _)| !token.is_empty())
        {
            Some((token, source)) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Error::new(format!(
                    "the token from {source} holds characters that no token has"
                ))
                .hint("set it again"))
            }
            found => Ok(found),
        }
    }
}

/// In a workflow whose checkout keeps no credentials, git needs the token to fetch. Elsewhere the user's own do.
pub fn authenticate_fetches(repo: &mut Repo) -> Result<()> {
    let Some(site) = variable("GITHUB_ACTIONS")
        .map(|_| Site::detect(Some(repo), false))
        .transpose()?
        .flatten()
    else {
        return Ok(());
    };
    let url = Remote::of(repo)?
        .map(|remote| remote.url())
        .transpose()?
        .flatten()
        .and_then(|url| Url::parse(&url).ok());
    let is_same_site = |url: &Url| {
        (url.scheme(), url.host_str(), url.port())
            == (site.api.scheme(), Some(site.host()), site.api.port())
    };
    if let Some(url) = url.filter(is_same_site)
        && let Some((token, _)) = site.token()?
    {
        let key = format!("http.{}/.extraheader", url.origin().ascii_serialization());
        let credentials =
            base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
        // The empty value drops a header that the checkout step stored; GitHub refuses two.
        repo.settings.extend([
            (key.clone(), String::new()),
            (key, format!("AUTHORIZATION: basic {credentials}")),
        ]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_follows_from_the_remote() {
        for (remote, api) in [
            ("https://github.com/acme/shop.git", "https://api.github.com"),
            (
                "https://user:secret@GitHub.com/acme/shop/",
                "https://api.github.com",
            ),
            ("git@github.com:acme/shop.git", "https://api.github.com"),
            ("git@github.com-work:acme/shop", "https://api.github.com"),
            (
                "ssh://git@ssh.github.com:443/acme/shop.git",
                "https://api.github.com",
            ),
            ("git@acme.ghe.com:acme/shop.git", "https://api.acme.ghe.com"),
            (
                "ssh://git@code.example:2222/acme/shop.git",
                "https://code.example/api/v3",
            ),
            (
                "https://code.example:8443/acme/shop",
                "https://code.example:8443/api/v3",
            ),
        ] {
            let address = Address::parse(remote).unwrap();
            assert_eq!(
                (address.api().as_str(), address.repository.as_str()),
                (api, "acme/shop"),
                "{remote}"
            );
        }
        for other in [
            "/srv/git/shop.git",
            "file:///acme/shop",
            "../shop",
            "https://example.com/group/sub/shop",
            "",
        ] {
            assert_eq!(Address::parse(other), None, "{other}");
        }
    }
}
