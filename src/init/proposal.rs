//! Decides what a repository needs: the text of its workflow and, if any, of its policy.

use indexmap::IndexSet;

use super::languages::{self, Suite};
use super::python::Project;
use super::sources::Sources;
use super::workflow::{ActionName, Workflow};
use crate::error::{Error, Result};
use crate::python::layout::{self, TOP};
use crate::text::escape;

pub struct Proposal {
    pub workflow: String,
    /// `None` if the defaults serve.
    pub policy: Option<String>,
    pub notes: Vec<String>,
}

/// `test_folders` are the folders that pytest would run in.
pub fn propose(
    sources: &Sources<'_>,
    test_folders: &[String],
    branch: &str,
    action: &ActionName,
) -> Result<Proposal> {
    let mut projects = Vec::new();
    if layout::has_python_tests(sources.paths) {
        for folder in test_folders {
            projects.push(Project::for_tests_in(sources, folder));
        }
    }

    // Beside a Python project, a package.json or a Cargo.toml usually builds a part of that project.
    let is_python_at_top = layout::PROJECT_MARKERS.iter().any(|name| sources.has(name));
    let mut suites = Vec::new();
    if projects.is_empty() || !is_python_at_top {
        suites = languages::suites(sources);
    }

    if projects.is_empty() && suites.is_empty() {
        let cause = "found no Python tests, and no package.json, go.mod or Cargo.toml at the top";
        let hint = "add a test, or name your test command in `.preflight.yml`: \
                    `{pytest: false, disciplines: [{name: tests, run: make test}]}`";
        return Err(Error::new(cause).hint(hint));
    }

    let workflow = Workflow {
        branch,
        python_version: projects.first().map(Project::version_input),
        install_commands: install_commands(&projects, &suites),
        action,
    };

    Ok(Proposal {
        workflow: workflow.render(),
        policy: policy(&projects, &suites),
        notes: notes(sources, &suites),
    })
}

/// Each command is given once, since the members of a workspace are installed together.
fn install_commands(projects: &[Project<'_>], suites: &[Suite]) -> Vec<String> {
    let mut commands = IndexSet::new();

    for project in projects {
        commands.extend(project.installer.fetch_command().map(str::to_owned));
        commands.insert(project.install_command());
    }
    commands.extend(suites.iter().filter_map(|suite| suite.install.clone()));

    commands.into_iter().collect()
}

fn policy(projects: &[Project<'_>], suites: &[Suite]) -> Option<String> {
    let mut lines = Vec::new();

    if projects.is_empty() {
        lines.push("pytest: false".to_owned());
    }

    // One `setup` makes one environment, so it cannot serve several projects.
    if let [project] = projects
        && let Some(command) = project.setup_command()
    {
        lines.push("# The project has compiled code, so each tree builds its own.".to_owned());
        lines.push(format!("setup: {}", escape::yaml_string(&command)));
    }

    if !suites.is_empty() {
        lines.push("disciplines:".to_owned());
    }
    for suite in suites {
        lines.push(format!("  - name: {}", suite.name));
        lines.extend(command_lines("run", &suite.run));

        if let Some(report) = &suite.report {
            lines.extend(command_lines("rerun", &report.rerun));
            lines.push(format!("    junit: {}", report.file));
        }
    }

    if lines.is_empty() {
        return None;
    }
    Some(lines.join("\n") + "\n")
}

/// A discipline's command as a block, in which no character needs quoting.
fn command_lines(key: &str, command: &str) -> Vec<String> {
    let mut lines = vec![format!("    {key}: |")];
    lines.extend(command.lines().map(|line| format!("      {line}")));
    lines
}

fn notes(sources: &Sources<'_>, suites: &[Suite]) -> Vec<String> {
    let mut notes = Vec::new();

    for suite in suites.iter().filter(|suite| suite.report.is_none()) {
        notes.push(format!(
            "The discipline `{}` passes or fails as a whole, so there is no verdict while the base \
             fails it too. To tell old failures from new ones, have it write JUnit XML, and name \
             that file under `junit`.",
            suite.name
        ));
    }

    for name in ["Pipfile", "environment.yml", "environment.yaml"] {
        if sources.has_in(TOP, name) {
            notes.push(format!(
                "The workflow does not install from `{name}`. Put your own command in its install step."
            ));
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::super::sources::with_files;
    use super::*;
    use crate::policy::Policy;

    fn policy_for(files: &[(&str, &str)]) -> Option<Policy> {
        let proposal = with_files(files, |sources| {
            propose(sources, &[TOP.to_owned()], "main", &ActionName::default()).unwrap()
        });

        let text = proposal.policy?;
        Some(Policy::parse(text.as_bytes(), "policy").unwrap())
    }

    fn names(policy: &Policy) -> Vec<&str> {
        let disciplines = policy.disciplines.iter();
        disciplines.map(|one| one.name.as_str()).collect()
    }

    #[test]
    fn a_python_project_needs_a_policy_only_for_compiled_code() {
        let tests = ("tests/test_a.py", "");

        assert!(policy_for(&[tests, ("setup.py", ""), ("package.json", "{}")]).is_none());

        let maturin = ("pyproject.toml", "build-system.build-backend = 'maturin'");
        let policy = policy_for(&[tests, maturin, ("Cargo.toml", "")]).unwrap();
        assert!(policy.setup.as_ref().unwrap().ends_with("-e . pytest"));
        assert!(policy.disciplines.is_empty());
    }

    #[test]
    fn other_languages_get_disciplines_and_pytest_stays_on_for_python_tests() {
        let manifests = [("package.json", "{}"), ("go.mod", ""), ("Cargo.toml", "")];
        let policy = policy_for(&manifests).unwrap();
        assert!(policy.pytest.is_off);
        assert_eq!(names(&policy), ["node", "go", "rust"]);

        let policy = policy_for(&[("go.mod", ""), ("tools/test_gen.py", "")]).unwrap();
        assert!(!policy.pytest.is_off);
        assert_eq!(names(&policy), ["go"]);
    }
}
