//! Writes the GitHub workflow: the example one, with a project's own branch and install step.

use std::str::FromStr;

use crate::text::escape;

const EXAMPLE: &str = include_str!("../../ci/examples/gate.yml");

const EXAMPLE_BRANCHES: &str = "branches: [main]";
const EXAMPLE_CHECKOUT: &str = "actions/checkout@v7";
const EXAMPLE_STEPS: &str = "      - uses: actions/setup-python@v7
        with:
          python-version: \"3.13\"
      - run: pip install -e . pytest # or however the project installs
      - uses: OWNER/preflight@v0.1.0
";

// A tag can be moved to other code, so GitHub's actions are named by commit.
const CHECKOUT: &str = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1";
const SETUP_PYTHON: &str = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0";

/// Stands for the account that hosts the Action, which this program cannot know.
const UNKNOWN_OWNER: &str = "OWNER";

/// Where GitHub finds preflight's Action, as `OWNER/REPOSITORY@REF`.
#[derive(Debug, Clone)]
pub struct ActionName {
    repository: String,
    revision: String,
}

impl ActionName {
    pub fn is_placeholder(&self) -> bool {
        self.repository.split('/').next() == Some(UNKNOWN_OWNER)
    }

    fn is_pinned_by_commit(&self) -> bool {
        self.revision.len() == 40 && self.revision.chars().all(|c| c.is_ascii_hexdigit())
    }
}

impl Default for ActionName {
    fn default() -> Self {
        Self {
            repository: format!("{UNKNOWN_OWNER}/preflight"),
            revision: format!("v{}", env!("CARGO_PKG_VERSION")),
        }
    }
}

impl FromStr for ActionName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = |part: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
            !part.is_empty() && part.chars().all(is_allowed)
        };

        match name.split_once('@') {
            Some((repository, revision))
                if repository.contains('/') && is_plain(repository) && is_plain(revision) =>
            {
                Ok(Self {
                    repository: repository.to_owned(),
                    revision: revision.to_owned(),
                })
            }
            _ => Err("expected OWNER/REPOSITORY@REF, such as acme/preflight@v0.1.0"),
        }
    }
}

pub struct Workflow<'a> {
    /// The branch that pull requests are merged into.
    pub branch: &'a str,
    /// The input of `actions/setup-python`, with its value. `None` if no Python is needed.
    pub python_version: Option<(&'static str, String)>,
    pub install_commands: Vec<String>,
    pub action: &'a ActionName,
}

impl Workflow<'_> {
    pub fn render(&self) -> String {
        let branches = format!("branches: [{}]", escape::yaml_string(self.branch));

        EXAMPLE
            .replace(EXAMPLE_STEPS, &self.steps())
            .replacen(EXAMPLE_CHECKOUT, CHECKOUT, 1)
            .replacen(EXAMPLE_BRANCHES, &branches, 1)
    }

    /// The steps that follow the checkout.
    fn steps(&self) -> String {
        let mut lines = Vec::new();

        if let Some((input, value)) = &self.python_version {
            lines.push(format!("- uses: {SETUP_PYTHON}"));
            lines.push("  with:".to_owned());
            lines.push(format!("    {input}: {}", escape::yaml_string(value)));
        }

        if !self.install_commands.is_empty() {
            lines.push("- name: Install the project".to_owned());
            lines.push("  run: |".to_owned());
            for command in &self.install_commands {
                // A shell does not stop at a failure in the middle of `a && b`, but it does at the
                // failure of a whole line. A command in brackets counts as a whole.
                let separator = if command.starts_with('(') {
                    "\n"
                } else {
                    " && "
                };
                lines.extend(command.split(separator).map(|part| format!("    {part}")));
            }
        }

        let action = self.action;
        let mut uses = format!("- uses: {}@{}", action.repository, action.revision);
        if !action.is_pinned_by_commit() {
            uses += " # zizmor: ignore[unpinned-uses] A commit id is safer than this tag.";
        }
        lines.push(uses);

        lines.iter().map(|line| format!("      {line}\n")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::yaml;

    #[test]
    fn the_example_gets_the_projects_branch_and_steps() {
        let action = "acme/gate@v2".parse().unwrap();
        let workflow = Workflow {
            branch: "1.0",
            python_version: Some(("python-version", "3.10".to_owned())),
            install_commands: vec!["a && b".to_owned(), "(cd api && c)".to_owned()],
            action: &action,
        };

        let document = yaml::parse(&workflow.render()).unwrap();

        let steps = &document["jobs"]["gate"]["steps"];
        assert_eq!(document["on"]["push"]["branches"][0], "1.0");
        assert!(CHECKOUT.starts_with(steps[0]["uses"].as_str().unwrap()));
        assert_eq!(steps[1]["with"]["python-version"], "3.10");
        assert_eq!(steps[2]["run"], "a\nb\n(cd api && c)\n");
        assert_eq!(steps[3]["uses"], "acme/gate@v2");
    }

    #[test]
    fn a_name_that_is_not_an_actions_is_refused() {
        for name in ["acme/gate", "gate@v1", "acme/gate@", "acme/gate@v1\nrun: x"] {
            assert!(name.parse::<ActionName>().is_err(), "{name}");
        }
    }
}
