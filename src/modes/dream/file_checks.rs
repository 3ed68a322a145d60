//! The checks that need only the memory files themselves: front matter, and the rules for skills.

use std::collections::{HashMap, HashSet};

use super::front_matter;
use super::issue::{Check, Issue};
use super::layout::{Kind, Origin};
use super::memory::Memory;
use super::page::Page;
use super::relations::KnownNames;

/// The `applyTo` patterns that match everything. Any number of skills may share them.
const CATCH_ALL_PATTERNS: [&str; 5] = ["*", "**", "**/*", "**/*.*", "all"];
/// In bytes.
const MIN_BODY_SIZE: usize = 40;

/// The `ignored` files are not checked, but others may still refer to them.
pub fn check(memories: &[Memory], ignored: &[Memory]) -> Vec<Issue> {
    let known_names = KnownNames::of(memories.iter().chain(ignored));
    let partner_names = instruction_and_prompt_names(memories.iter().chain(ignored));
    let mut first_skill_by_scope = HashMap::new();
    let mut issues = Vec::new();

    for memory in memories {
        let page = match &memory.page {
            Ok(page) => page,
            Err(unreadable) => {
                issues.push(Issue::clone(unreadable));
                continue;
            }
        };

        if !matches!(memory.role.kind, Kind::Guide | Kind::Companion) {
            issues.extend(front_matter::check(memory, page));
            issues.extend(known_names.check_relations(memory, page));
        }

        if memory.role.kind == Kind::Skill {
            issues.extend(check_trifecta(memory, &partner_names));
            issues.extend(check_skill_name(memory));
            issues.extend(check_skill_body(memory, page));
            issues.extend(check_skill_scope(memory, page, &mut first_skill_by_scope));
        }
    }

    issues
}

/// In lower case.
fn instruction_and_prompt_names<'a>(memories: impl Iterator<Item = &'a Memory>) -> HashSet<String> {
    memories
        .filter(|memory| memory.role.origin == Origin::Declared)
        .filter(|memory| {
            matches!(
                memory.role.kind,
                Kind::Instruction | Kind::Prompt | Kind::Command
            )
        })
        .map(|memory| memory.name().to_lowercase())
        .collect()
}

/// A workflow skill needs an instruction or a prompt that has its folder's or its declared name.
fn check_trifecta(skill: &Memory, partner_names: &HashSet<String>) -> Option<Issue> {
    if !skill.needs_trifecta() {
        return None;
    }

    let folder = skill.name();
    if partner_names.contains(&folder.to_lowercase()) {
        return None;
    }
    if let Some(declared) = skill.declared_name()
        && partner_names.contains(&declared.to_lowercase())
    {
        return None;
    }

    let message = format!(
        "a workflow skill with neither `{folder}.instructions.md` nor `{folder}.prompt.md`"
    );
    Some(Issue::new(Check::Trifecta, &skill.path, message).with_target(folder))
}

fn check_skill_name(skill: &Memory) -> Option<Issue> {
    let declared = skill.declared_name()?;
    let folder = skill.name();
    if declared == folder || folder.is_empty() {
        return None;
    }

    let message = format!("is named `{declared}`, but its folder is `{folder}`");
    Some(Issue::new(Check::SkillName, &skill.path, message))
}

fn check_skill_body(skill: &Memory, page: &Page) -> Option<Issue> {
    if page.body_size >= MIN_BODY_SIZE {
        return None;
    }
    Some(Issue::new(
        Check::EmptySkill,
        &skill.path,
        "has next to no body",
    ))
}

/// Reports a skill that applies to the same files as an earlier one.
fn check_skill_scope<'a>(
    skill: &'a Memory,
    page: &Page,
    first_skill_by_scope: &mut HashMap<Vec<String>, &'a str>,
) -> Option<Issue> {
    let mut scope = if page.field("applyTo").is_some() {
        page.list_field("applyTo")
    } else {
        page.list_field("applies-to")
    };
    scope.sort();

    let is_specific = scope
        .iter()
        .any(|glob| !CATCH_ALL_PATTERNS.contains(&glob.as_str()));
    if !is_specific {
        return None;
    }

    let first = *first_skill_by_scope.entry(scope).or_insert(skill.name());
    if first == skill.name() {
        return None;
    }

    let message = format!("has the same `applyTo` as the skill `{first}`");
    Some(Issue::new(Check::SameScope, &skill.path, message))
}
