//! Reads a policy from a file or from its bytes.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::schema::{Dream, Policy};
use super::validate;
use crate::error::{Error, Result};
use crate::sys::{console, files};
use crate::text::decode::Text;
use crate::text::{self, outline, yaml};

pub const FILE: &str = ".preflight.yml";

/// In bytes. Text within the YAML limit can take four times as many in UTF-16 with CRLF.
const LARGEST_FILE: u64 = 4 * yaml::SIZE_LIMIT as u64;

/// A command that starts with an unquoted `!`, on a line of its own or inside braces.
static NEGATED_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?im)^(?:[^#\n]*[{,])?[ \t-]*(?:run|rerun|setup|proposer|codex|colab):[ \t]+![^!]",
    )
});

impl Policy {
    /// `origin` names the file in messages.
    pub fn parse(bytes: &[u8], origin: &str) -> Result<Self> {
        parse_whole(bytes).map_err(|error| with_origin(error, origin))
    }

    /// Refuses a file by its size in bytes, so that a huge one need not be read.
    pub fn check_size(size: u64, origin: &str) -> Result<()> {
        if size <= LARGEST_FILE {
            return Ok(());
        }

        let cause = format!(
            "the YAML is over the limit of {} KiB",
            yaml::SIZE_LIMIT >> 10
        );
        Err(Error::new(cause)
            .within(origin)
            .hint("make the file smaller"))
    }

    /// `None` if there is no such file.
    pub fn in_file(path: &Path) -> Result<Option<Self>> {
        match read(path)? {
            Some(bytes) => Self::parse(&bytes, &path.to_string_lossy()).map(Some),
            None => Ok(None),
        }
    }

    /// The policy of a working tree, for the modes that judge no change.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Ok(Self::in_file(&folder.join(FILE))?.unwrap_or_default())
    }

    /// The `dream` key of a working tree's policy. A fault under another key is only a warning.
    pub fn dream_in(folder: &Path) -> Result<Dream> {
        let path = folder.join(FILE);
        let origin = path.to_string_lossy();
        let bytes = read(&path)?.unwrap_or_default();

        let dream = match Self::parse(&bytes, &origin) {
            Ok(policy) => policy.dream,
            Err(fault) => {
                let dream =
                    parse_dream_only(&bytes).map_err(|error| with_origin(error, &origin))?;
                console::warn(fault.to_string());
                dream
            }
        };

        validate::dream(&dream).map_err(|error| error.within(&origin).hint("correct the file"))?;
        Ok(dream)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if let Some((size, _modified)) = files::stamp(path) {
        Policy::check_size(size, &path.to_string_lossy())?;
    }
    files::read(path, LARGEST_FILE)
}

fn with_origin(error: Error, origin: &str) -> Error {
    error.within(origin).hint("correct the file")
}

fn parse_whole(bytes: &[u8]) -> Result<Policy> {
    let source = Text::decode(bytes)?.normalized();
    let document = yaml::parse(&source)?;

    refuse_negated_command(&source)?;
    from_document(document)
}

fn parse_dream_only(bytes: &[u8]) -> Result<Dream> {
    let source = Text::decode(bytes)?.normalized();
    let mut document = yaml::parse(&source)?;

    if let Some(keys) = document.as_object_mut() {
        keys.retain(|key, _| key.eq_ignore_ascii_case("dream"));
    }
    Ok(from_document(document)?.dream)
}

/// YAML takes the `!` of `run: ! grep x` for a tag and drops it, which reverses the command's
/// result. The parsed value has no trace of it, so the source is searched.
fn refuse_negated_command(source: &str) -> Result<()> {
    // Most policies have no `!`, and are spared the time to compile the pattern.
    if !source.contains('!') {
        return Ok(());
    }
    let Some(found) = NEGATED_COMMAND.find(source) else {
        return Ok(());
    };

    let line = outline::line_at(source, found.start());
    Err(Error::new(format!(
        "line {line}: YAML drops a leading `!`, so put the command in quotes"
    )))
}

fn from_document(document: Value) -> Result<Policy> {
    let keys = match normalize_keys(document)? {
        Value::Null => return Ok(Policy::default()),
        keys @ Value::Object(_) => keys,
        _ => return Err(Error::new("expected `key: value` lines")),
    };

    let policy =
        serde_path_to_error::deserialize(keys).map_err(|error| Error::new(error.to_string()))?;
    validate::policy(&policy)?;
    Ok(policy)
}

/// Puts every key in lower case, and drops the keys that were left empty.
fn normalize_keys(value: Value) -> Result<Value> {
    match value {
        Value::Object(mapping) => normalize_mapping(mapping).map(Value::Object),
        Value::Array(items) => items.into_iter().map(normalize_keys).collect(),
        scalar => Ok(scalar),
    }
}

fn normalize_mapping(mapping: Map<String, Value>) -> Result<Map<String, Value>> {
    let mut normalized = Map::new();

    for (written_key, value) in mapping {
        if value.is_null() {
            continue;
        }

        let key = written_key.to_lowercase();
        if normalized.contains_key(&key) {
            return Err(Error::new(format!("the key `{written_key}` appears twice")));
        }

        // The keys below `renames` are the user's own words, so their letter case matters.
        if key == "renames" {
            normalized.insert(key, value);
        } else {
            normalized.insert(key, normalize_keys(value)?);
        }
    }
    Ok(normalized)
}

#[cfg(test)]
mod tests {
    use super::Policy;
    use crate::policy::schema::{Blocking, Silenced};

    fn parse(source: &str) -> Policy {
        Policy::parse(source.as_bytes(), "policy").unwrap()
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        let policy = parse(
            "STRICT: Yes\nsilenced: Block\nsetup: true\njobs: 2\nsweep:\nmycelium: {}\n\
             pytest: {args: [-n, 4, -1, 3.0, 3.10, false], directory: 2024, timeout: 9}\n\
             siblings: {blocking: BOTH, drafts: off, limit: 0}\n\
             disciplines: [{Name: 1, run: true, allow_debt: on}]\n\
             dream: {Renames: {Old: New}, brand: {forbidden: [42]}}",
        );

        assert!(policy.strict && !policy.pytest.is_off && !policy.siblings.drafts);
        assert_eq!(policy.silenced, Silenced::Block);
        assert_eq!(policy.setup.as_deref(), Some("true"));
        assert_eq!(policy.jobs.unwrap().get(), 2);
        assert_eq!(
            policy.pytest.args,
            ["-n", "4", "-1", "3.0", "3.10", "false"]
        );
        assert_eq!(policy.pytest.directory, ["2024"]);
        assert_eq!(policy.siblings.blocking, Blocking::All);
        assert_eq!(policy.siblings.limit, 0);
        assert_eq!(policy.disciplines[0].name, "1");
        assert!(policy.disciplines[0].allow_debt);
        assert_eq!(policy.dream.renames["Old"], "New");
        assert_eq!(policy.dream.brand.forbidden, ["42"]);
    }

    #[test]
    fn a_rerun_that_would_lose_its_negation_is_refused() {
        let source = "disciplines:\n- name: a\n  run: a\n  junit: a.xml\n  rerun: ! grep x\n";
        let error = Policy::parse(source.as_bytes(), "policy").unwrap_err();

        assert!(error.to_string().contains("line 5: YAML drops a leading"));
    }

    #[test]
    fn pytest_can_be_a_flag() {
        for off in ["pytest: false", "pytest: No"] {
            assert!(parse(off).pytest.is_off, "{off}");
        }
        for on in ["pytest: true", "pytest: ON", "pytest:", "pytest: []", ""] {
            assert!(!parse(on).pytest.is_off, "{on}");
        }
    }

    #[test]
    fn a_fault_is_named_in_plain_words() {
        for (source, key, expected) in [
            (
                "pytest: {timeout: -1}",
                "pytest.timeout",
                "a whole number above 0",
            ),
            (
                "siblings: {limit: many}",
                "siblings.limit",
                "a whole number",
            ),
            ("carry: .env", "carry", "a list"),
            ("pytest: {args: [[a]]}", "pytest.args[0]", "a string"),
            ("disciplines: [lint]", "disciplines[0]", "keys below it"),
            ("hooks: {warm: maybe}", "hooks.warm", "true or false"),
            ("pytest: maybe", "pytest", "keys below it, or false"),
        ] {
            let message = Policy::parse(source.as_bytes(), "policy")
                .unwrap_err()
                .to_string();

            assert!(
                message.starts_with(&format!("policy: {key}: ")),
                "{message}"
            );
            assert!(
                message.ends_with(&format!("expected {expected}")),
                "{message}"
            );
        }
    }
}
