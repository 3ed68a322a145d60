//! The keys of a policy and their defaults. docs/policy.md says what each one does.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU64, NonZeroUsize};

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

#[cfg(test)]
use super::spellings::{OneOrMore, OrFlag, Scalar};
use super::values;
use crate::text;

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Policy {
    /// The interpreter, or the folder of its environment.
    pub python: Option<String>,
    /// How pytest is run, or `false` to run only the disciplines.
    #[cfg_attr(test, schemars(with = "OrFlag<Pytest>"))]
    #[serde(deserialize_with = "pytest_or_flag")]
    pub pytest: Pytest,
    /// A command that builds each tree's own `.venv`.
    #[cfg_attr(test, schemars(with = "Option<OrFlag<String>>"))]
    #[serde(deserialize_with = "values::command_or_off")]
    pub setup: Option<String>,
    pub install: Install,
    /// Patterns of ignored files to copy into each tree.
    #[serde(deserialize_with = "values::list")]
    pub carry: Vec<String>,
    /// Names of environment variables that change what the tests do.
    #[serde(deserialize_with = "values::list")]
    pub cache_env: Vec<String>,
    /// How many test runs may go on at once.
    #[serde(deserialize_with = "values::positive")]
    pub jobs: Option<NonZeroUsize>,
    /// The seconds that optional runs may take in all.
    #[serde(deserialize_with = "values::seconds")]
    pub budget: Option<u64>,
    /// Block on every failure but the base's own.
    #[serde(deserialize_with = "values::flag")]
    pub strict: bool,
    pub siblings: Siblings,
    #[serde(deserialize_with = "values::list")]
    pub disciplines: Vec<Discipline>,
    #[serde(deserialize_with = "values::keyword")]
    pub silenced: Silenced,
    pub hooks: Hooks,
    pub dream: Dream,
    pub research: Research,
    /// These two modes have no settings; their keys may be present and empty.
    sweep: Option<NoSettings>,
    mycelium: Option<NoSettings>,
}

/// Whether packages may be installed for a tree that the user's environment does not fit.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Install {
    #[serde(deserialize_with = "values::flag")]
    pub is_on: bool,
}

impl Default for Install {
    fn default() -> Self {
        Self { is_on: true }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "keys below it")]
struct NoSettings {}

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Pytest {
    /// Set by `pytest: false`.
    #[serde(skip)]
    pub is_off: bool,
    /// Arguments for every run of pytest.
    #[cfg_attr(test, schemars(with = "Vec<Scalar>"))]
    #[serde(deserialize_with = "values::text_list")]
    pub args: Vec<String>,
    /// The limit for one run, in seconds.
    #[serde(deserialize_with = "values::positive")]
    pub timeout: Option<NonZeroU64>,
    /// The folders to run pytest in. Without any, they are detected.
    #[cfg_attr(test, schemars(with = "OneOrMore"))]
    #[serde(deserialize_with = "values::one_or_more_texts")]
    pub directory: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Siblings {
    #[serde(deserialize_with = "values::keyword")]
    pub source: Source,
    /// Whether draft pull requests count.
    #[serde(deserialize_with = "values::flag")]
    pub drafts: bool,
    /// Beyond this many pull requests, those that were idle longest are skipped.
    #[serde(deserialize_with = "values::count")]
    pub limit: usize,
    /// Whether the code of strangers' pull requests is run.
    #[serde(deserialize_with = "values::flag")]
    pub forks: bool,
    #[serde(deserialize_with = "values::keyword")]
    pub blocking: Blocking,
    /// Files in which a conflict does not keep changes from sharing a test run.
    #[serde(deserialize_with = "values::optional_text_list")]
    pub prose: Option<Vec<String>>,
}

impl Default for Siblings {
    fn default() -> Self {
        Self {
            source: Source::Auto,
            drafts: true,
            limit: 100,
            forks: false,
            blocking: Blocking::All,
            prose: None,
        }
    }
}

/// Where the open changes are looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Auto,
    Github,
    Worktrees,
    None,
}

/// Which of two changes that break each other is blocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Blocking {
    #[serde(alias = "both")]
    All,
    Older,
}

/// What happens when a change removes or skips a failing test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Silenced {
    #[default]
    Note,
    Block,
}

/// A command that has to pass beside pytest, such as a linter or another test suite.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "keys below it")]
pub struct Discipline {
    #[serde(deserialize_with = "values::text")]
    pub name: String,
    #[serde(deserialize_with = "values::text")]
    pub run: String,
    /// The JUnit XML report that the command writes, or a glob of such reports.
    pub junit: Option<String>,
    /// Accept a failure of the whole command if the base has it too.
    #[serde(default, deserialize_with = "values::flag")]
    pub allow_debt: bool,
    /// A command for only the cases in the file that `PREFLIGHT_CASES` names.
    #[serde(default, deserialize_with = "values::optional_text")]
    pub rerun: Option<String>,
    /// False for a command that reads more than the tree.
    #[serde(default = "switched_on", deserialize_with = "values::flag")]
    pub cache: bool,
}

fn switched_on() -> bool {
    true
}

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Hooks {
    /// Patterns of branches for which the hooks do nothing.
    #[serde(deserialize_with = "values::list")]
    pub ignore: Vec<String>,
    /// Patterns of release branches. Without any, the usual names count.
    #[serde(deserialize_with = "values::optional_text_list")]
    pub bases: Option<Vec<String>>,
    /// Start the check in the background after each commit.
    #[serde(deserialize_with = "values::flag")]
    pub warm: bool,
    /// Run `dream` after a commit, when it is due.
    #[serde(deserialize_with = "values::flag")]
    pub dream: bool,
    /// Mention forgotten work after a commit, once a day.
    #[serde(deserialize_with = "values::flag")]
    pub sweep: bool,
}

impl Hooks {
    pub fn ignores(&self, branch: &str) -> bool {
        matches_any(&self.ignore, branch)
    }

    pub fn is_release_branch(&self, branch: &str) -> bool {
        if let Some(patterns) = &self.bases {
            return matches_any(patterns, branch);
        }

        let usual_starts = ["release", "stable", "maint"];
        usual_starts.iter().any(|start| branch.starts_with(start)) || is_version(branch)
    }
}

fn matches_any(patterns: &[String], branch: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| text::name_glob(pattern).is_ok_and(|glob| glob.is_match(branch)))
}

/// Whether the name is like `1.x` or `v2.3`.
fn is_version(name: &str) -> bool {
    let is_number = |part: &str| part.parse::<u32>().is_ok();

    match name.strip_prefix('v').unwrap_or(name).split_once('.') {
        Some((major, rest)) => {
            is_number(major) && rest.split('.').all(|part| part == "x" || is_number(part))
        }
        None => false,
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Dream {
    #[serde(deserialize_with = "values::list")]
    pub roots: Vec<String>,
    #[serde(deserialize_with = "values::text_list")]
    pub ignore: Vec<String>,
    /// The names of the checks to leave out.
    #[serde(deserialize_with = "values::text_list")]
    pub off: Vec<String>,
    pub renames: BTreeMap<String, String>,
    pub brand: Brand,
    #[serde(deserialize_with = "values::list")]
    pub versions: Vec<VersionSource>,
    pub memory_dir: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Brand {
    #[serde(deserialize_with = "values::text_list")]
    pub forbidden: Vec<String>,
    #[serde(deserialize_with = "values::list")]
    pub paths: Vec<String>,
    #[serde(deserialize_with = "values::list")]
    pub except: Vec<String>,
}

/// A place where the project states its version.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "keys below it")]
pub struct VersionSource {
    pub file: String,
    pub key: Option<String>,
    pub pattern: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "keys below it")]
pub struct Research {
    #[serde(deserialize_with = "values::optional_text")]
    pub proposer: Option<String>,
    pub codex: Option<String>,
    pub image: Option<String>,
    pub colab: Option<String>,
}

/// The key `pytest` holds either settings or a flag.
fn pytest_or_flag<'de, D: Deserializer<'de>>(input: D) -> Result<Pytest, D::Error> {
    input.deserialize_any(PytestVisitor)
}

struct PytestVisitor;

impl<'de> Visitor<'de> for PytestVisitor {
    type Value = Pytest;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("keys below it, or false")
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Pytest, E> {
        Ok(Pytest {
            is_off: !is_on,
            ..Pytest::default()
        })
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Pytest, E> {
        match values::parse_flag(word) {
            Some(is_on) => self.visit_bool(is_on),
            None => Err(E::invalid_value(Unexpected::Str(word), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Pytest, A::Error> {
        Pytest::deserialize(MapAccessDeserializer::new(keys))
    }

    /// `pytest: []` is accepted, as an empty list is for every other group of keys.
    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Pytest, A::Error> {
        Pytest::deserialize(SeqAccessDeserializer::new(items))
    }
}
