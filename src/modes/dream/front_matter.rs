//! Checks a file's front matter against what its loader needs and accepts.

use serde_json::Value;

use super::issue::{Check, Issue};
use super::layout::{Kind, Loader};
use super::memory::Memory;
use super::page::{FrontMatterError, Page};
use crate::text::yaml;

/// The most characters that the Agent Skills specification allows in these fields of a skill.
const SKILL_LIMITS: [(&str, usize); 3] =
    [("name", 64), ("description", 1024), ("compatibility", 500)];

/// The fields whose type loaders insist on. Any other field may hold anything.
const FIELD_TYPES: [(&str, FieldType); 12] = [
    ("name", FieldType::Text),
    ("description", FieldType::Text),
    ("argument-hint", FieldType::Text),
    ("license", FieldType::Text),
    ("compatibility", FieldType::Text),
    ("applyTo", FieldType::TextOrList),
    ("model", FieldType::TextOrList),
    ("tools", FieldType::TextOrList),
    ("allowed-tools", FieldType::TextOrList),
    ("disable-model-invocation", FieldType::Flag),
    ("user-invocable", FieldType::Flag),
    ("metadata", FieldType::Mapping),
];

const FLAG_WORDS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];

#[derive(Clone, Copy)]
enum FieldType {
    Text,
    TextOrList,
    Flag,
    Mapping,
}

impl FieldType {
    fn accepts(self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::TextOrList => value.is_string() || value.is_array(),
            Self::Flag => FLAG_WORDS.contains(&yaml::plain(value).to_lowercase().as_str()),
            Self::Mapping => value.is_object(),
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Text => "text: put the value in quotes",
            Self::TextOrList => "text or a list",
            Self::Flag => "true or false",
            Self::Mapping => "`key: value` lines",
        }
    }
}

pub fn check(memory: &Memory, page: &Page) -> Vec<Issue> {
    let mut issues = Vec::new();

    if let Some(message) = fault_of_whole(memory, page) {
        issues.push(Issue::new(Check::FrontMatter, &memory.path, message));
    }

    for (key, field_type) in FIELD_TYPES {
        if let Some(value) = page.field(key)
            && let Some(fault) = fault_of_field(memory, key, field_type, value)
        {
            let message = format!("`{key}` {fault}");
            let issue = Issue::new(Check::RejectedField, &memory.path, message)
                .at_line(page.line_of_field(key, ""))
                .with_target(key);
            issues.push(issue);
        }
    }

    issues
}

fn fault_of_whole(memory: &Memory, page: &Page) -> Option<String> {
    match &page.front_matter {
        Ok(_) => {
            let missing = missing_fields(memory, page)?;
            Some(format!("has front matter that lacks {missing}"))
        }
        Err(FrontMatterError::Missing) if may_be_plain_markdown(memory) => None,
        Err(error) => Some(error.to_string()),
    }
}

fn may_be_plain_markdown(memory: &Memory) -> bool {
    match memory.role.kind {
        Kind::Command => true,
        // People keep the pages that their agents refer to in folders below `agents/`.
        Kind::Agent => memory.role.loader.is_claude() && memory.folder_name() != "agents",
        _ => false,
    }
}

/// The required fields that the front matter lacks, in words.
fn missing_fields(memory: &Memory, page: &Page) -> Option<&'static str> {
    let lacks_description = page.field("description").is_none();

    // Claude Code names a skill, or a plugin's agent, after its place if it has no `name`.
    let needs_name = match memory.role.kind {
        Kind::Skill => !memory.role.loader.is_claude(),
        Kind::Agent => memory.role.loader == Loader::Claude,
        Kind::Prompt => false,
        Kind::Instruction if lacks_description && page.field("applyTo").is_none() => {
            return Some("`applyTo` or `description`");
        }
        Kind::Instruction | Kind::Command | Kind::Guide | Kind::Companion => return None,
    };
    let lacks_name = needs_name && page.field("name").is_none();

    match (lacks_name, lacks_description) {
        (true, true) => Some("`name` and `description`"),
        (true, false) => Some("`name`"),
        (false, true) => Some("`description`"),
        (false, false) => None,
    }
}

/// The words that follow the field's name in the issue.
fn fault_of_field(
    memory: &Memory,
    key: &str,
    field_type: FieldType,
    value: &Value,
) -> Option<String> {
    let is_skill = memory.role.kind == Kind::Skill;
    let is_only_for_skills = matches!(key, "license" | "compatibility" | "metadata");
    if is_only_for_skills && !is_skill {
        return None;
    }

    if !field_type.accepts(value) {
        let wanted = field_type.in_words();
        return Some(format!("is {}, but loaders want {wanted}", type_of(value)));
    }
    if !is_skill {
        return None;
    }

    let text = value.as_str()?.trim();
    let (_, limit) = SKILL_LIMITS.iter().find(|(name, _)| *name == key)?;
    let length = text.chars().count();
    if length > *limit {
        return Some(format!(
            "has {length} characters, and the Agent Skills specification allows {limit}"
        ));
    }

    // Claude Code only displays the name. One that differs from the folder's has its own issue.
    let is_identifier = key == "name" && !memory.role.loader.is_claude() && text == memory.name();
    if is_identifier && !is_valid_skill_name(text) {
        return Some(
            "may have only lower-case letters and digits, with single hyphens between them".into(),
        );
    }
    None
}

fn is_valid_skill_name(name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
    name == name.to_lowercase() && name.split('-').all(is_word)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modes::dream::layout::Layout;

    const SKILL: &str = ".github/skills/tea/SKILL.md";

    fn faults(path: &str, text: &str) -> Vec<String> {
        let memory = Memory {
            path: path.to_owned(),
            role: Layout::new(&[], &[]).role_of(path).unwrap(),
            page: Ok(Page::parse(text)),
        };
        let issues = check(&memory, memory.page.as_ref().unwrap());
        issues.into_iter().map(|issue| issue.message).collect()
    }

    fn faults_of_fields(path: &str, fields: &str) -> Vec<String> {
        faults(path, &format!("---\n{fields}\n---\n"))
    }

    #[test]
    fn each_loader_asks_for_its_own_fields() {
        let lacks_name = ["has front matter that lacks `name`"];
        for path in [SKILL, ".agents/skills/a/SKILL.md", ".claude/agents/a.md"] {
            assert_eq!(faults_of_fields(path, "description: x"), lacks_name);
        }
        for path in [".claude/skills/a/SKILL.md", ".github/agents/a.agent.md"] {
            assert!(faults_of_fields(path, "description: x").is_empty());
            assert_eq!(faults(path, "Text"), ["has no front matter"]);
        }
        for path in [".claude/commands/a.md", ".claude/agents/pages/a.md"] {
            assert!(faults(path, "Text").is_empty());
        }
    }

    #[test]
    fn each_limit_from_both_sides_in_characters() {
        let with_lengths = |name: usize, description: usize, compatibility: usize| {
            let [name, description, compatibility] =
                [name, description, compatibility].map(|length| "é".repeat(length));
            let fields =
                format!("name: {name}\ndescription: {description}\ncompatibility: {compatibility}");
            faults_of_fields(SKILL, &fields).len()
        };

        assert_eq!(with_lengths(64, 1024, 500), 0);
        assert_eq!(with_lengths(65, 1025, 501), 3);
    }

    #[test]
    fn a_field_of_the_wrong_type_is_named() {
        let fields = "name: tea\ndescription: x\nargument-hint: [leaf]\nuser-invocable: maybe\n\
                      allowed-tools: [Read]\ndisable-model-invocation: Yes\nmine: [1]";
        let expected = [
            "`argument-hint` is a list, but loaders want text: put the value in quotes",
            "`user-invocable` is text, but loaders want true or false",
        ];
        assert_eq!(faults_of_fields(SKILL, fields), expected);
    }

    #[test]
    fn only_some_names_are_valid() {
        assert!(is_valid_skill_name("thé-2"));
        for name in ["Tea", "-tea", "tea-", "tea--pot", "tea_pot"] {
            assert!(!is_valid_skill_name(name), "{name}");
        }
    }

    #[test]
    fn front_matter_that_is_no_mapping_is_reported_in_a_sentence() {
        for fields in ["- tea", "just words", "42"] {
            assert_eq!(
                faults_of_fields(SKILL, fields),
                ["has front matter that is not `key: value` lines"]
            );
        }
    }

    #[test]
    fn bad_yaml_is_reported_in_a_sentence_with_the_line_of_the_file() {
        assert_eq!(
            faults_of_fields(SKILL, &format!("name: {}", "[".repeat(200))),
            ["has front matter that cannot be used: the YAML is nested over 127 levels deep"]
        );
        assert!(faults_of_fields(SKILL, "name: tea\ndescription: a: b")[0].contains("line 3"));
    }
}
