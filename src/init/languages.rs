//! Finds the test command of a Node, Go or Rust project, to be run as a discipline.
//!
//! A command that writes JUnit is proposed only if it runs the same tests as the project's own, with
//! tools that the project already has. Otherwise the project's own command is run as it is.

use serde_json::Value;

use super::sources::Sources;
use crate::environment::dependencies::advice;
use crate::python::layout::TOP;

pub struct Suite {
    pub name: &'static str,
    /// The command that installs its dependencies on a fresh CI machine.
    pub install: Option<String>,
    pub run: String,
    pub report: Option<JunitReport>,
}

pub struct JunitReport {
    pub file: &'static str,
    /// The command for only the cases that `$PREFLIGHT_CASES` lists.
    pub rerun: String,
}

/// Every run starts from a clean tree, so the build folder has to be outside it. Cargo can run one
/// tree's code for another if they share a build folder, so it is named after the tree's path.
const CARGO_TEST: &str = "\
export CARGO_TARGET_DIR=\"${XDG_CACHE_HOME:-$HOME/.cache}/preflight-cargo/$(pwd | git hash-object --stdin)\"
cargo test --workspace --no-fail-fast";

const CLASSES_OF_WANTED_CASES: &str = "--passWithNoTests $(cut -f1 \"$PREFLIGHT_CASES\")";

pub fn suites(sources: &Sources<'_>) -> Vec<Suite> {
    let mut suites = Vec::new();
    suites.extend(node_suite(sources));

    if sources.has("go.mod") {
        suites.push(Suite::plain("go", "go test -count=1 ./..."));
    }
    if sources.has("Cargo.toml") {
        suites.push(Suite::plain("rust", CARGO_TEST));
    }
    suites
}

impl Suite {
    fn plain(name: &'static str, run: &str) -> Self {
        Self {
            name,
            install: None,
            run: run.to_owned(),
            report: None,
        }
    }

    fn with_report(name: &'static str, run: &str, file: &'static str, rerun: String) -> Self {
        Self {
            report: Some(JunitReport { file, rerun }),
            ..Self::plain(name, run)
        }
    }
}

fn node_suite(sources: &Sources<'_>) -> Option<Suite> {
    let package: Value = serde_json::from_str(&sources.text_in(TOP, "package.json")).ok()?;
    let depends_on = |name: &str| {
        !package["devDependencies"][name].is_null() || !package["dependencies"][name].is_null()
    };

    // `npm init` writes a script that only says that there is none.
    let script = package["scripts"]["test"]
        .as_str()
        .filter(|script| !script.contains("no test specified"));
    let has_further_steps =
        !package["scripts"]["pretest"].is_null() || !package["scripts"]["posttest"].is_null();

    let mut suite = match script.map(str::trim) {
        Some(_) if has_further_steps => npm_test(),
        Some("vitest" | "vitest run" | "vitest --run") => vitest(),
        Some("jest") if depends_on("jest-junit") => jest(),
        Some("node --test") => node_test(),
        Some(_) => npm_test(),
        None if depends_on("vitest") => vitest(),
        None if depends_on("jest") => Suite::plain("jest", "npx jest"),
        None => node_test(),
    };

    suite.install = Some(node_install(sources));
    Some(suite)
}

fn node_install(sources: &Sources<'_>) -> String {
    let at_top = sources.paths.iter().filter(|path| !path.contains('/'));
    let from_lock_file = at_top.filter_map(|path| advice::node_setup(path)).next();

    match from_lock_file {
        None => "npm install".to_owned(),
        Some(command) if command.starts_with("npm") => command,
        Some(command) if command.starts_with("bun") => format!("npm install -g bun && {command}"),
        // Corepack fetches the version of pnpm or Yarn that the project asks for.
        Some(command) => format!("corepack enable && {command}"),
    }
}

/// Some runners wait for edits unless they are told that nobody is watching.
fn npm_test() -> Suite {
    Suite::plain("node", "CI=true npm test")
}

fn node_test() -> Suite {
    let run = "node --test --test-reporter=junit --test-reporter-destination=node.xml";
    let names = "$(cut -f2 \"$PREFLIGHT_CASES\" | sed 's/[^[:alnum:] ]/./g' | paste -sd'|' -)";
    let rerun = format!("names={names}\n{run} --test-name-pattern=\"^($names)$\"");

    Suite::with_report("node", run, "node.xml", rerun)
}

fn vitest() -> Suite {
    let run = "npx vitest run --reporter=junit --outputFile=vitest.xml";
    let rerun = format!("{run} {CLASSES_OF_WANTED_CASES}");

    Suite::with_report("vitest", run, "vitest.xml", rerun)
}

/// By default jest-junit leaves out a file that does not load, and makes a class of each test.
fn jest() -> Suite {
    let run = "\
export JEST_JUNIT_SUITE_NAME='{filepath}' JEST_JUNIT_CLASSNAME='{filepath}'
export JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true JEST_JUNIT_OUTPUT_FILE=jest.xml
npx jest --reporters=jest-junit";
    let rerun = format!("{run} {CLASSES_OF_WANTED_CASES}");

    Suite::with_report("jest", run, "jest.xml", rerun)
}

#[cfg(test)]
mod tests {
    use super::super::sources::with_files;
    use super::*;

    #[test]
    fn a_test_script_is_replaced_only_by_a_command_that_does_all_of_it() {
        for (package, expected) in [
            (r#"{}"#, "node --test --test-reporter"),
            (r#"{"scripts": {"test": "vitest"}}"#, "npx vitest run"),
            (r#"{"scripts": {"test": "tsc && vitest"}}"#, "npm test"),
            (
                r#"{"scripts": {"pretest": "tsc", "test": "vitest"}}"#,
                "npm test",
            ),
            (r#"{"scripts": {"test": "jest"}}"#, "npm test"),
            (
                r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest-junit": "1"}}"#,
                "--reporters=jest-junit",
            ),
        ] {
            let found = with_files(&[("package.json", package)], suites);

            assert!(found[0].run.contains(expected), "{package}");
        }
    }

    #[test]
    fn the_lock_file_names_the_package_manager() {
        for (lock_file, expected) in [
            ("docs/package-lock.json", "npm install"),
            ("package-lock.json", "npm ci"),
            (
                "pnpm-lock.yaml",
                "corepack enable && pnpm install --frozen-lockfile",
            ),
        ] {
            let found = with_files(&[("package.json", "{}"), (lock_file, "")], suites);

            assert_eq!(found[0].install.as_deref(), Some(expected));
        }
    }
}
