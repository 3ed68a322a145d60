//! `.preflight.yml`: its keys, their defaults and their validation.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::sys::{console, files};
use crate::text::decode::Text;
use crate::text::{self, yaml};

pub const FILE: &str = ".preflight.yml";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub python: Option<String>,
    pub pytest: Pytest,
    pub setup: Option<String>,
    pub carry: Vec<String>,
    pub cache_env: Vec<String>,
    pub jobs: Option<NonZeroUsize>,
    pub strict: bool,
    pub siblings: Siblings,
    pub disciplines: Vec<Discipline>,
    pub silenced: Silenced,
    pub hooks: Hooks,
    pub dream: Dream,
    pub research: Research,
    /// These two modes have no settings; their keys may be present and empty.
    sweep: Nothing,
    mycelium: Nothing,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pytest {
    /// Set by `pytest: false`.
    #[serde(skip)]
    pub is_off: bool,
    pub args: Vec<String>,
    pub timeout: Option<NonZeroU64>,
    pub directory: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Siblings {
    pub source: Source,
    pub drafts: bool,
    pub limit: usize,
    pub forks: bool,
    pub blocking: Blocking,
}

impl Default for Siblings {
    fn default() -> Self {
        Self {
            source: Source::Auto,
            drafts: true,
            limit: 100,
            forks: false,
            blocking: Blocking::All,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Auto,
    Github,
    Worktrees,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Blocking {
    #[serde(alias = "both")]
    All,
    Older,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Silenced {
    #[default]
    Note,
    Block,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Discipline {
    pub name: String,
    pub run: String,
    pub junit: Option<String>,
    #[serde(default)]
    pub allow_debt: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    pub ignore: Vec<String>,
    pub warm: bool,
    pub dream: bool,
    pub sweep: bool,
}

impl Hooks {
    pub fn ignores(&self, branch: &str) -> bool {
        self.ignore
            .iter()
            .any(|pattern| text::name_glob(pattern).is_ok_and(|glob| glob.is_match(branch)))
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dream {
    pub roots: Vec<String>,
    pub renames: BTreeMap<String, String>,
    pub brand: Brand,
    pub versions: Vec<VersionSource>,
    pub memory_dir: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Brand {
    pub forbidden: Vec<String>,
    pub paths: Vec<String>,
    pub except: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionSource {
    pub file: String,
    pub key: Option<String>,
    pub pattern: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Research {
    pub proposer: Option<String>,
    pub codex: Option<String>,
    pub image: Option<String>,
    pub colab: Option<String>,
}

static NEGATED_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?im)^(?:[^#\n]*[{,])?[ \t-]*(?:run|setup|proposer|codex|colab):[ \t]+![^!]")
});
const KEYWORD_KEYS: [&str; 3] = ["source", "blocking", "silenced"];
const FLAG_KEYS: [&str; 8] = [
    "pytest",
    "strict",
    "drafts",
    "forks",
    "allow_debt",
    "warm",
    "dream",
    "sweep",
];
const TEXT_KEYS: [&str; 7] = [
    "args",
    "run",
    "setup",
    "name",
    "directory",
    "proposer",
    "forbidden",
];

impl Policy {
    /// `origin` names the file in messages.
    pub fn parse(bytes: &[u8], origin: &str) -> Result<Self> {
        Self::parse_keys(bytes, origin, |_| true)
    }

    fn parse_keys(bytes: &[u8], origin: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let parse = || {
            let text = Text::decode(bytes)?.normalized();
            let mut value = yaml::parse(&text)?;
            value
                .as_object_mut()
                .into_iter()
                .for_each(|keys| keys.retain(|key, _| is_wanted(key)));
            if let Some(found) = (text.contains('!') && is_wanted("disciplines"))
                .then(|| NEGATED_COMMAND.find(&text))
                .flatten()
            {
                let line = text::outline::line_at(&text, found.start());
                return Err(Error::new(format!(
                    "line {line}: YAML drops a leading `!`, so put the command in quotes"
                )));
            }
            Self::from_value(value)
        };
        parse().map_err(|error| {
            error
                .within(origin)
                .hint("correct the file; docs/policy.md lists the keys")
        })
    }

    /// The policy of a working tree, for the modes that judge no change.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        files::read(&path, files::TEXT_LIMIT)?.map_or_else(
            || Ok(Self::default()),
            |bytes| Self::parse(&bytes, &path.to_string_lossy()),
        )
    }

    /// A fault under another key is only a warning here.
    pub fn dream_in(folder: &Path) -> Result<Dream> {
        let path = folder.join(FILE);
        let (bytes, origin) = (
            files::read(&path, files::TEXT_LIMIT)?.unwrap_or_default(),
            path.to_string_lossy(),
        );
        let own_key = |fault: Error| {
            Self::parse_keys(&bytes, &origin, |key| key.eq_ignore_ascii_case("dream"))
                .inspect(|_| console::warn(fault.to_string()))
        };
        let dream = Self::parse(&bytes, &origin).or_else(own_key)?.dream;
        dream
            .roots
            .iter()
            .try_for_each(|root| require_inside("dream.roots", root))
            .map_err(|error| error.within(&origin).hint("correct the file"))?;
        Ok(dream)
    }

    fn from_value(value: Value) -> Result<Self> {
        let mut keys = match normalize(value, "")? {
            Value::Null => return Ok(Self::default()),
            Value::Object(keys) => keys,
            _ => return Err(Error::new("expected `key: value` lines")),
        };
        let pytest_flag = keys.get("pytest").and_then(Value::as_bool);
        if pytest_flag.is_some() {
            keys.remove("pytest");
        }
        let mut policy: Self = serde_path_to_error::deserialize(Value::Object(keys))
            .map_err(|error| Error::new(in_plain_words(&error.to_string())))?;
        policy.pytest.is_off = pytest_flag == Some(false);
        policy.validate()?;
        Ok(policy)
    }

    fn validate(&self) -> Result<()> {
        let reports = self
            .disciplines
            .iter()
            .filter_map(|discipline| discipline.junit.as_ref())
            .map(|path| ("junit", path));
        let paths = self
            .pytest
            .directory
            .iter()
            .map(|path| ("pytest.directory", path))
            .chain(self.carry.iter().map(|path| ("carry", path)));
        paths
            .chain(reports)
            .try_for_each(|(key, path)| require_inside(key, path))?;
        for (at, discipline) in self.disciplines.iter().enumerate() {
            let name = &discipline.name;
            if name.trim().is_empty()
                || name.contains("::")
                || name.starts_with('<')
                || discipline.run.trim().is_empty()
            {
                return Err(Error::new(format!(
                    "disciplines[{at}] needs a plain `name` (without `::`) and a command in `run`"
                )));
            }
            if self.disciplines[..at]
                .iter()
                .any(|earlier| earlier.name == *name)
            {
                return Err(Error::new(format!(
                    "disciplines: the name `{name}` is used twice"
                )));
            }
        }
        text::path_globs(&self.carry).map_err(|error| error.within("carry"))?;
        self.hooks.ignore.iter().try_for_each(|pattern| {
            text::name_glob(pattern)
                .map(drop)
                .map_err(|error| error.within("hooks.ignore"))
        })
    }
}

/// serde names Rust's types.
fn in_plain_words(fault: &str) -> String {
    let types = [
        (r"struct \w+", "keys below it"),
        (r"a nonzero u\w+", "a whole number above 0"),
        ("usize", "a whole number"),
        ("a sequence", "a list"),
    ];
    types.iter().fold(fault.to_owned(), |fault, (name, words)| {
        text::pattern(&format!("expected {name}"))
            .replace(&fault, format!("expected {words}"))
            .into_owned()
    })
}

fn require_inside(key: &str, path: &str) -> Result<()> {
    if Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Ok(());
    }
    Err(Error::new(format!(
        "{key}: `{path}` must be a relative path inside the repository"
    )))
}

/// Forgives letter case in keys and keywords, `yes` and `no`, unquoted numbers, and keys left empty.
fn normalize(value: Value, key: &str) -> Result<Value> {
    Ok(match value {
        Value::Object(map) if key != "renames" => {
            let mut lowered = serde_json::Map::new();
            for (name, value) in map.into_iter().filter(|(_, value)| !value.is_null()) {
                let lower = name.to_lowercase();
                if lowered
                    .insert(lower.clone(), normalize(value, &lower)?)
                    .is_some()
                {
                    return Err(Error::new(format!("the key `{name}` appears twice")));
                }
            }
            lowered.into()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| normalize(item, key))
            .collect::<Result<_>>()?,
        Value::String(word) if KEYWORD_KEYS.contains(&key) => word.to_lowercase().into(),
        Value::String(word) if FLAG_KEYS.contains(&key) => match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => true.into(),
            "false" | "no" | "off" => false.into(),
            _ => word.into(),
        },
        Value::Number(_) | Value::Bool(_) if TEXT_KEYS.contains(&key) => value.to_string().into(),
        other => other,
    })
}
