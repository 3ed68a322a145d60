//! The environment variables that child processes must not inherit.

use std::ffi::OsString;

use super::env;

/// Git sets these for its hooks. They override `git -C`, so a child that inherited them would work
/// on the user's repository.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CONFIG",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_REPLACE_REF_BASE",
];

/// The project's code does not get the rest of a hook's environment, the tokens, or the files
/// through which a step commands GitHub Actions.
const PRIVATE_VARIABLES: &[&str] = &[
    "GIT_CONFIG_PARAMETERS",
    "GIT_CONFIG_COUNT",
    "GIT_AUTHOR_DATE",
    "GIT_EDITOR",
    "GIT_EXEC_PATH",
    "GIT_REFLOG_ACTION",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "INPUT_TOKEN",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];
const PRIVATE_PREFIXES: &[&str] = &["ACTIONS_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"];

/// A shorter value, such as a placeholder, could equal another variable's by chance.
const SHORTEST_TOKEN: usize = 16;

/// The GitHub tokens that preflight was given.
pub fn tokens() -> Vec<String> {
    [env::GITHUB_TOKEN, env::GH_TOKEN, env::GH_ENTERPRISE_TOKEN]
        .into_iter()
        .filter_map(env::variable)
        .filter(|token| token.len() >= SHORTEST_TOKEN)
        .collect()
}

/// The names of the variables that are set now, and that the project's code must not see.
pub fn private_variables() -> Vec<OsString> {
    let tokens = tokens();

    // Git gives a commit hook the author together with a date. Without a date, the user set it.
    let in_commit_hook = env::variable(env::GIT_AUTHOR_DATE).is_some();

    let mut private = Vec::new();
    for (name, value) in std::env::vars_os() {
        let spelling = name.to_string_lossy();
        let is_hooks_author = in_commit_hook && spelling.starts_with("GIT_AUTHOR_");
        let holds_token = tokens.iter().any(|token| value == token.as_str());

        if is_private_name(&spelling) || is_hooks_author || holds_token {
            private.push(name);
        }
    }
    private
}

/// The variables that the project's code inherits, as far as they are text.
pub fn public_variables() -> Vec<(String, String)> {
    let private = private_variables();

    let mut public = Vec::new();
    for (name, value) in std::env::vars_os() {
        if !private.contains(&name)
            && let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
            && !REPOSITORY_VARIABLES.contains(&name.as_str())
        {
            public.push((name, value));
        }
    }
    public
}

fn is_private_name(name: &str) -> bool {
    PRIVATE_VARIABLES.contains(&name)
        || PRIVATE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}
