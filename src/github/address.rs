//! Takes the URL of a git remote apart into a host and a repository.

use url::Url;

use crate::error::Result;
use crate::git::Repo;
use crate::sys::env;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// The web address of the host.
    server: Url,
    /// `owner/name`.
    pub repository: String,
}

impl Address {
    /// `None` for a local path, or for a URL whose path is not `owner/name`.
    pub fn parse(remote_url: &str) -> Option<Self> {
        let url = parse_git_url(remote_url)?;

        let repository = url.path().trim_matches('/').trim_end_matches(".git");
        if !is_repository_name(repository) {
            return None;
        }

        Some(Self {
            server: web_address(&url)?,
            repository: repository.to_owned(),
        })
    }

    /// `remote` is the name of a remote, or else a URL.
    pub fn of(repo: &Repo, remote: &str) -> Result<Option<Self>> {
        let configured = repo.config(&format!("remote.{remote}.url"))?;
        let url = configured.as_deref().unwrap_or(remote);

        let Some(address) = Self::parse(url) else {
            return Ok(None);
        };
        if address.host().contains('.') {
            return Ok(Some(address));
        }

        // This may be a short form such as `gh:owner/name`, which git expands by `url.*.insteadOf`.
        let expanded = repo
            .git()
            .args(["ls-remote", "--get-url", "--", url])
            .text()?;
        Ok(Self::parse(&expanded))
    }

    /// Whether the host's name or the environment says that this is a GitHub.
    pub(super) fn is_on_github(&self) -> bool {
        let host = self.host();
        if host.starts_with("github.") || host.starts_with("ghe.") || host.ends_with(".ghe.com") {
            return true;
        }

        let is_named =
            env::variable(env::GH_HOST).is_some_and(|named| named.eq_ignore_ascii_case(host));
        is_named || env::variable(env::GITHUB_API_URL).is_some()
    }

    /// The root of the host's REST API.
    pub(super) fn api(&self) -> String {
        let host = self.host();

        if host == "github.com" || host.ends_with(".ghe.com") {
            format!("https://api.{host}")
        } else {
            format!("{}api/v3", self.server)
        }
    }

    fn host(&self) -> &str {
        self.server.host_str().unwrap_or_default()
    }
}

/// Whether `name` has the form `owner/name`, and is safe to put into a URL.
pub(super) fn is_repository_name(name: &str) -> bool {
    match name.split_once('/') {
        Some((owner, name)) => is_path_segment(owner) && is_path_segment(name),
        None => false,
    }
}

fn is_path_segment(segment: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !matches!(segment, "" | "." | "..") && segment.chars().all(is_allowed)
}

/// Besides real URLs, git takes the form `user@host:path`.
fn parse_git_url(text: &str) -> Option<Url> {
    let (before_colon, after_colon) = text.split_once(':')?;
    if after_colon.starts_with("//") {
        return Url::parse(text).ok();
    }

    let path = after_colon.trim_start_matches('/');
    Url::parse(&format!("ssh://{before_colon}/{path}")).ok()
}

fn web_address(url: &Url) -> Option<Url> {
    let host = url.host_str()?.to_lowercase();

    let address = if stands_for_github_com(&host) {
        "https://github.com".to_owned()
    } else if matches!(url.scheme(), "http" | "https") {
        url.origin().ascii_serialization()
    } else {
        format!("https://{host}")
    };

    Url::parse(&address).ok()
}

fn stands_for_github_com(host: &str) -> bool {
    // People with two accounts give github.com an alias in their SSH settings.
    let is_alias =
        host.starts_with("github.com-") || (host.starts_with("github") && !host.contains('.'));

    is_alias || matches!(host, "ssh.github.com" | "www.github.com")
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
            assert_eq!(address.api(), api, "{remote}");
            assert_eq!(address.repository, "acme/shop", "{remote}");
        }
    }

    #[test]
    fn other_remotes_have_no_address() {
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
