//! The environment variables that preflight itself reads, apart from the settings of pip and uv.
//!
//! Libraries and child processes read more: git its own `GIT_*`, the HTTP client `HTTPS_PROXY`,
//! and the console `NO_COLOR`. The standard library finds the home and temporary folders through
//! `HOME` and `TMPDIR`. The variables that are withheld from children are in `child_env.rs`.

use std::path::{Path, PathBuf};

/// The value of a variable. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Replaces a leading `~` with the home folder.
pub fn expand_home(path: &Path) -> PathBuf {
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest);
    }
    path.to_owned()
}

// preflight's own settings.

/// The cache folder, in place of the platform's usual one.
pub const PREFLIGHT_CACHE_DIR: &str = "PREFLIGHT_CACHE_DIR";
/// How many seconds to wait for one reply from GitHub.
pub const PREFLIGHT_HTTP_TIMEOUT: &str = "PREFLIGHT_HTTP_TIMEOUT";
/// Set by action.yml, so that preflight tells the Action whether it may keep the cache.
pub const PREFLIGHT_ACTION_MODE: &str = "PREFLIGHT_ACTION_MODE";
/// Set on every git that preflight starts, so that preflight's own hooks do nothing there.
/// Setting `core.hooksPath` is not enough, as hooks that git's configuration declares ignore it.
pub const PREFLIGHT_INSIDE_GIT: &str = "PREFLIGHT_INSIDE_GIT";
/// Set on every run of a project's code, so that the processes which it leaves behind are found.
pub const PREFLIGHT_INVOCATION: &str = "PREFLIGHT_INVOCATION";
/// Set by `land --push` to the commit that it has just proven, which the push hook then lets by.
pub const PREFLIGHT_PROVEN_COMMIT: &str = "PREFLIGHT_PROVEN_COMMIT";
/// The folder that `sweep` searches by default.
pub const BONFIRE_ROOT: &str = "BONFIRE_ROOT";
/// The file to which `sweep` adds its findings by default.
pub const BONFIRE_WALL: &str = "BONFIRE_WALL";

// The user's system.

/// Where programs such as git and python are found.
pub const PATH: &str = "PATH";
/// The current folder as the shell spells it, which may be through a link.
pub const PWD: &str = "PWD";
/// The folder that holds the caches of all programs.
pub const XDG_CACHE_HOME: &str = "XDG_CACHE_HOME";
/// The program in which `dream` opens its report.
pub const EDITOR: &str = "EDITOR";
/// The OneDrive folder, in which `dream` looks for shared memory.
pub const ONE_DRIVE: &str = "OneDrive";

// Python. Every variable that starts with `PYTHON` or `PYTEST_` is also part of a result's key.

/// The activated virtual environment.
pub const VIRTUAL_ENV: &str = "VIRTUAL_ENV";
/// The activated conda environment.
pub const CONDA_PREFIX: &str = "CONDA_PREFIX";
/// Further folders that Python imports from.
pub const PYTHONPATH: &str = "PYTHONPATH";
/// Keeps a script's own folder off `sys.path`.
pub const PYTHONSAFEPATH: &str = "PYTHONSAFEPATH";
/// A folder for bytecode, which all scratch trees would share.
pub const PYTHONPYCACHEPREFIX: &str = "PYTHONPYCACHEPREFIX";
/// The place of uv's environment, which all scratch trees would share.
pub const UV_PROJECT_ENVIRONMENT: &str = "UV_PROJECT_ENVIRONMENT";

// Git, and the pre-commit framework when it runs the push hook.

/// How many git settings the environment already holds. preflight adds its own after them.
pub const GIT_CONFIG_COUNT: &str = "GIT_CONFIG_COUNT";
/// Set by git for commit hooks, which shows that the other `GIT_AUTHOR_*` are git's too.
pub const GIT_AUTHOR_DATE: &str = "GIT_AUTHOR_DATE";
/// The ref that is being pushed.
pub const PRE_COMMIT_LOCAL_BRANCH: &str = "PRE_COMMIT_LOCAL_BRANCH";
/// The ref that the push updates.
pub const PRE_COMMIT_REMOTE_BRANCH: &str = "PRE_COMMIT_REMOTE_BRANCH";
/// The remote that receives the push.
pub const PRE_COMMIT_REMOTE_NAME: &str = "PRE_COMMIT_REMOTE_NAME";
/// The commit that the remote has now.
pub const PRE_COMMIT_FROM_REF: &str = "PRE_COMMIT_FROM_REF";
/// The commit that is being pushed.
pub const PRE_COMMIT_TO_REF: &str = "PRE_COMMIT_TO_REF";

// GitHub.

/// The token for GitHub's API.
pub const GITHUB_TOKEN: &str = "GITHUB_TOKEN";
/// The token to use when `GITHUB_TOKEN` is unset.
pub const GH_TOKEN: &str = "GH_TOKEN";
/// The token for an Enterprise server. Outside a workflow it comes before the two above.
pub const GH_ENTERPRISE_TOKEN: &str = "GH_ENTERPRISE_TOKEN";
/// The host of a GitHub Enterprise server.
pub const GH_HOST: &str = "GH_HOST";
/// The address of GitHub's API.
pub const GITHUB_API_URL: &str = "GITHUB_API_URL";
/// The address of GitHub's web pages.
pub const GITHUB_SERVER_URL: &str = "GITHUB_SERVER_URL";
/// The repository, as `owner/name`.
pub const GITHUB_REPOSITORY: &str = "GITHUB_REPOSITORY";

// GitHub Actions.

/// Set in every step of a workflow.
pub const GITHUB_ACTIONS: &str = "GITHUB_ACTIONS";
/// The kind of event that started the workflow.
pub const GITHUB_EVENT_NAME: &str = "GITHUB_EVENT_NAME";
/// The file that holds the event as JSON.
pub const GITHUB_EVENT_PATH: &str = "GITHUB_EVENT_PATH";
/// The ref that the workflow runs for.
pub const GITHUB_REF: &str = "GITHUB_REF";
/// The commit that the workflow runs for.
pub const GITHUB_SHA: &str = "GITHUB_SHA";
/// The folder into which the job checks out its repositories.
pub const GITHUB_WORKSPACE: &str = "GITHUB_WORKSPACE";
/// The number of the workflow run, for a link to its log.
pub const GITHUB_RUN_ID: &str = "GITHUB_RUN_ID";
/// The file to which a step appends its outputs.
pub const GITHUB_OUTPUT: &str = "GITHUB_OUTPUT";
/// The file to which a step appends markdown for the run's summary page.
pub const GITHUB_STEP_SUMMARY: &str = "GITHUB_STEP_SUMMARY";
/// A folder that the runner empties after the job.
pub const RUNNER_TEMP: &str = "RUNNER_TEMP";
