//! The scratch tree of a research run: measuring a commit in it, and committing what a command changed there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command_line::{expand, last_number};
use super::compute::Place;
use super::plan::Survey;
use super::program::{Block, Program};
use crate::environment::{PreparedTree, Preparer, SetupFailure, Slot};
use crate::error::Result;
use crate::gate::Gate;
use crate::gate::policy_source::project_directory;
use crate::git::Commit;
use crate::policy::Policy;
use crate::sys::process::{Ended, Process};

const SETUP_TIMEOUT: u64 = 1800;
/// Never part of a change, whether or not the project ignores them.
const CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".venv",
    ".coverage",
    ".coverage.*",
];

/// The two commands, and how to run them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Runner {
    pub metric: String,
    pub guard: String,
    pub place: Place,
    pub timeout: u64,
}

impl Runner {
    pub fn new(program: &Program, place: Place, timeout: Option<u64>) -> Self {
        let command =
            |block: &Block| expand(&block.text("command").unwrap_or_default(), &program.config).0;
        Self {
            metric: command(&program.metric),
            guard: command(&program.guard),
            timeout: timeout.unwrap_or(place.default_timeout()),
            place,
        }
    }
}

/// A command that did not do its job. The words continue a sentence about it, and end with its output.
pub struct Failure {
    pub words: String,
    pub timed_out: bool,
}

pub type Attempt<T> = Result<std::result::Result<T, Failure>>;

pub struct Site<'a> {
    pub gate: &'a Gate,
    pub policy: &'a Policy,
    pub preparer: Preparer<'a>,
    pub head: Commit,
    slot: Slot,
    pub log: PathBuf,
}

/// What a command did to the tree.
pub struct Change {
    pub commit: Commit,
    pub paths: Vec<String>,
    pub lines: u64,
}

impl<'a> Site<'a> {
    pub fn open(gate: &'a Gate, policy: &'a Policy, head: Commit) -> Result<Self> {
        let preparer = Self::preparer(gate, policy, &head)?;
        Ok(Self {
            slot: preparer.slot()?,
            log: gate.cache.new_log(),
            gate,
            policy,
            preparer,
            head,
        })
    }

    pub fn preparer(gate: &'a Gate, policy: &Policy, head: &Commit) -> Result<Preparer<'a>> {
        // Commands run at the top anyway, so a repository of several projects is no obstacle.
        let directory = project_directory(&gate.store, head, policy).unwrap_or_default();
        Preparer::open(
            &gate.store,
            &gate.cache,
            policy,
            gate.options.python.as_deref(),
            directory,
        )
    }

    pub fn paths(&self) -> Result<Vec<String>> {
        self.gate.store.paths(&self.head)
    }

    pub fn survey(&self) -> Result<Survey> {
        let sites = self
            .preparer
            .environment
            .iter()
            .flat_map(|environment| &environment.sites);
        Ok(Survey {
            paths: self.paths()?,
            directory: self.preparer.directory.clone(),
            pytest_args: self.policy.pytest.args.clone(),
            disciplines: self
                .policy
                .disciplines
                .iter()
                .map(|discipline| discipline.run.clone())
                .collect(),
            has_pytest_cov: sites
                .into_iter()
                .any(|site| site.join("pytest_cov").is_dir()),
        })
    }

    fn execute(&self, runner: &Runner, script: &str, commit: &Commit) -> Attempt<Ended> {
        let container = format!("preflight-{:08x}", fastrand::u32(..));
        let ended = run_on(
            &self.preparer,
            &self.slot,
            commit,
            runner.timeout,
            &self.log,
            |stage| runner.place.process(stage, script, &container),
        );
        if matches!(
            ended,
            Err(_)
                | Ok(Err(Failure {
                    timed_out: true,
                    ..
                }))
        ) {
            runner.place.clean_up(&container);
        }
        ended
    }

    /// Runs a proposer or a hypothesis on `commit`, always on this machine.
    pub fn edit(&self, commit: &Commit, script: &str, input: &str, timeout: u64) -> Attempt<Ended> {
        run_on(
            &self.preparer,
            &self.slot,
            commit,
            timeout,
            &self.log,
            |stage| stage.shell(script).input(input),
        )
    }

    /// The number, and the line that it came from.
    pub fn measure(&self, runner: &Runner, commit: &Commit) -> Attempt<(f64, String)> {
        let no_number = |ended: &Ended| Failure {
            words: format!("printed no number on stdout\n{}", ended.last_words())
                .trim_end()
                .to_owned(),
            timed_out: false,
        };
        Ok(self
            .execute(runner, &runner.metric, commit)?
            .and_then(|ended| last_number(&ended.stdout).ok_or_else(|| no_number(&ended))))
    }

    pub fn guard(&self, runner: &Runner, commit: &Commit) -> Attempt<()> {
        Ok(self.execute(runner, &runner.guard, commit)?.map(drop))
    }

    /// Git on the scratch tree that writes to the user's repository, where the branch will need the objects.
    fn git(&self) -> crate::git::Git {
        self.gate
            .store
            .git_on(&self.slot.tree, &self.slot.index())
            .env(
                "GIT_OBJECT_DIRECTORY",
                self.gate.repo().common_dir.join("objects"),
            )
    }

    /// The untracked files that the last command left.
    pub fn leftovers(&self) -> Result<Vec<String>> {
        let untracked = self
            .git()
            .args(["ls-files", "-z", "--others", "--exclude-standard"])
            .args(CACHES.iter().flat_map(|name| ["-x", name]))
            .fields()?;
        Ok(untracked
            .into_iter()
            .filter(|path| !path.ends_with('/'))
            .collect())
    }

    /// The tracked files that the last command changed.
    pub fn rewritten(&self) -> Result<Vec<String>> {
        self.git().args(["ls-files", "-z", "--modified"]).fields()
    }

    /// Commits the tree as it stands on top of `parent`; `None` if that changes nothing.
    pub fn commit(
        &self,
        parent: &Commit,
        litter: &[String],
        message: &str,
    ) -> Result<Option<Change>> {
        let kinds: HashSet<_> = litter.iter().map(|path| kind_of_litter(path)).collect();
        let carried: HashSet<&str> = self.preparer.carried.paths().collect();
        if !litter.is_empty() {
            let outputs = self
                .rewritten()?
                .into_iter()
                .filter(|path| litter.contains(path));
            self.git()
                .args(["checkout-index", "-f", "-z", "--stdin"])
                .input(outputs.map(|path| path + "\0").collect::<String>())
                .bytes()?;
        }
        let new: String = self
            .leftovers()?
            .into_iter()
            .filter(|path| {
                !carried.contains(path.as_str()) && !kinds.contains(&kind_of_litter(path))
            })
            .map(|path| path + "\0")
            .collect();
        self.git().args(["add", "-u"]).bytes()?;
        self.git()
            .args(["update-index", "--add", "--replace", "-z", "--stdin"])
            .input(new)
            .bytes()?;
        let tree = self.git().args(["write-tree"]).text()?;
        if tree == parent.tree.as_str() {
            return Ok(None);
        }
        let commit = |git: crate::git::Git| {
            git.args(["commit-tree", "--no-gpg-sign", "-p", &parent.id, &tree])
                .input(crate::text::escape::visible(message) + "\n")
                .text()
        };
        let id = commit(self.git()).or_else(|_| {
            commit(
                self.git()
                    .config("user.name", "preflight")
                    .config("user.email", "preflight@localhost"),
            )
        })?;
        let (mut paths, mut lines) = (Vec::new(), 0);
        for entry in self
            .git()
            .args([
                "diff-tree",
                "-r",
                "-z",
                "--numstat",
                "--no-renames",
                &parent.tree,
                &tree,
            ])
            .fields()?
        {
            let mut fields = entry.splitn(3, '\t');
            lines += fields
                .by_ref()
                .take(2)
                .filter_map(|number| number.parse::<u64>().ok())
                .sum::<u64>();
            paths.extend(fields.next().map(str::to_owned));
        }
        Ok(Some(Change {
            commit: Commit {
                id: crate::git::CommitId::new(id),
                tree: crate::git::TreeId::new(tree),
            },
            paths,
            lines,
        }))
    }
}

/// Without its numbers, since a log's name often holds a time or a process id.
fn kind_of_litter(path: &str) -> Vec<&str> {
    path.split(|c: char| c.is_ascii_digit())
        .filter(|part| !part.is_empty())
        .collect()
}

/// Each command gets a clean tree, so that no bytecode or other leftover reaches the next.
pub fn run_on(
    preparer: &Preparer<'_>,
    slot: &Slot,
    commit: &Commit,
    timeout: u64,
    log: &Path,
    command: impl FnOnce(&PreparedTree) -> Process,
) -> Attempt<Ended> {
    let ended = match preparer.prepare(slot, commit, SETUP_TIMEOUT, log)? {
        Ok(stage) => command(&stage).supervise(timeout, log, || {})?,
        Err(SetupFailure(said)) => {
            return Ok(Err(Failure {
                words: format!("could not start, because the setup failed: {said}"),
                timed_out: false,
            }));
        }
    };
    let failure = || Failure {
        words: format!("{}\n{}", ended.exit, ended.last_words())
            .trim_end()
            .to_owned(),
        timed_out: ended.exit.timed_out(),
    };
    if ended.exit.success() {
        Ok(Ok(ended))
    } else {
        Ok(Err(failure()))
    }
}
