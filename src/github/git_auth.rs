//! Lets git fetch with a workflow's token.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use url::Url;

use super::site::{Hosts, Site};
use crate::error::Result;
use crate::git::Repo;
use crate::git::remote::Remote;
use crate::sys::env;

/// In a workflow whose checkout keeps no credentials, git needs the token to fetch. Outside a
/// workflow, git has the user's own credentials, and nothing is changed.
pub fn authenticate_fetches(repo: &mut Repo) -> Result<()> {
    if env::variable(env::GITHUB_ACTIONS).is_none() {
        return Ok(());
    }
    let Some(site) = Site::detect(Some(repo), Hosts::OnlyGithub)? else {
        return Ok(());
    };
    let Some(url) = remote_url(repo)? else {
        return Ok(());
    };

    // The token goes to no other host than the one that issued it.
    if !is_on_site(&url, &site) {
        return Ok(());
    }
    let Some(token) = site.token()? else {
        return Ok(());
    };

    let key = format!("http.{}/.extraheader", url.origin().ascii_serialization());
    let credentials = BASE64.encode(format!("x-access-token:{}", token.secret));

    // The empty value drops a header that the checkout step stored, because GitHub refuses two.
    repo.settings.push((key.clone(), String::new()));
    repo.settings
        .push((key, format!("AUTHORIZATION: basic {credentials}")));

    Ok(())
}

fn remote_url(repo: &Repo) -> Result<Option<Url>> {
    let Some(remote) = Remote::of(repo)? else {
        return Ok(None);
    };

    Ok(remote.url()?.and_then(|url| Url::parse(&url).ok()))
}

fn is_on_site(url: &Url, site: &Site) -> bool {
    url.scheme() == site.api.scheme()
        && url.host_str() == Some(site.host())
        && url.port() == site.api.port()
}
