//! Reads a `.gitmodules` file, and the URLs that it gives.

use std::path::Path;

use crate::error::Result;
use crate::git::Repo;
use crate::git::remote::Remote;

/// The settings in a `.gitmodules` file.
pub struct Gitmodules(Vec<Setting>);

struct Setting {
    submodule: String,
    key: String,
    value: String,
}

impl Gitmodules {
    /// `None` if the file is malformed.
    pub fn read(repo: &Repo, tree: &Path) -> Result<Option<Self>> {
        let listing = repo
            .git_at(tree)
            .args(["config", "-z", "--file", ".gitmodules", "--list"])
            .text_if_ok()?;
        let Some(listing) = listing else {
            return Ok(None);
        };

        let settings = listing.split('\0').filter_map(Setting::parse);
        Ok(Some(Self(settings.collect())))
    }

    pub fn name_at(&self, path: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|setting| setting.key == "path" && setting.value == path)
            .map(|setting| setting.submodule.as_str())
    }

    pub fn get(&self, name: &str, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|setting| setting.submodule == name && setting.key == key)
            .map(|setting| setting.value.as_str())
    }
}

impl Setting {
    /// Reads `submodule.<name>.<key>`, a newline, and the value. The name may contain dots.
    fn parse(entry: &str) -> Option<Self> {
        let (full_key, value) = entry.strip_prefix("submodule.")?.split_once('\n')?;
        let (submodule, key) = full_key.rsplit_once('.')?;

        Some(Self {
            submodule: submodule.to_owned(),
            key: key.to_owned(),
            value: value.to_owned(),
        })
    }
}

/// A relative URL starts from the superproject's remote, or from its folder if it has none.
pub fn absolute_url(superproject: &Repo, url: &str) -> Result<String> {
    if !url.starts_with("./") && !url.starts_with("../") {
        return Ok(url.to_owned());
    }

    if let Some(remote) = Remote::of(superproject)?
        && let Some(remote_url) = remote.url()?
    {
        return Ok(join_url(&remote_url, url));
    }
    Ok(join_url(&superproject.root.to_string_lossy(), url))
}

/// `base` may also be a path, or have the form `host:path`, so this is no job for a URL parser.
fn join_url(base: &str, relative: &str) -> String {
    let mut url = base.trim_end_matches('/').to_owned();

    for part in relative.split('/') {
        if part == "." {
            continue;
        }

        if part == ".."
            && let Some(separator) = url.rfind(['/', ':'])
        {
            let follows_host = url[separator..].starts_with(':');
            url.truncate(separator);
            if follows_host {
                url.push(':');
            }
            continue;
        }

        if !url.ends_with(':') {
            url.push('/');
        }
        url += part;
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_starts_from_the_superprojects() {
        for (base, relative, expected) in [
            ("https://host/us/app/", "../lib", "https://host/us/lib"),
            ("git@host:us/app", "../../them/lib", "git@host:them/lib"),
            ("/srv/app", "./lib", "/srv/app/lib"),
        ] {
            assert_eq!(join_url(base, relative), expected);
        }
    }
}
