//! The checks that need only the memory files themselves: front matter, the trifecta, and relations.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::inventory::{Kind, Memory};
use super::page::Page;
use super::report::{Check, Issue};
use crate::text::{pattern, yaml};

const RELATIONS: [&str; 4] = ["extends", "requires", "contradicts", "supersedes"];
const CATCH_ALLS: [&str; 5] = ["*", "**", "**/*", "**/*.*", "all"];
const SHORTEST_BODY: usize = 40;

/// A letter counts where it is a label ("Step A", "step b: test"), not a word ("Process a file", "Process I/O").
static WORKFLOW_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?i:workflow|procedure|process)$|^(?i:workflow|procedure|process|phase|step|stage)(?:\s*\d|\s+[A-Za-z](?:$|[:.)]|\s+[-–—(])|\s+[A-Zb-z]\s)|^(?i:phase|step)\s+a\s",
    )
});

pub fn is_workflow_skill(memory: &Memory) -> bool {
    let is_workflow = |page: &Page| {
        page.field("tier")
            .is_some_and(|tier| yaml::plain(tier).trim().eq_ignore_ascii_case("workflow"))
            || page
                .headings
                .iter()
                .any(|heading| WORKFLOW_HEADING.is_match(heading.text.trim()))
    };
    memory.kind == Kind::Skill && memory.page.as_ref().is_ok_and(is_workflow)
}

/// A list, or one text with commas.
fn items(value: &Value) -> Vec<String> {
    let texts = match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        Value::String(text) if text.contains('{') => vec![text.as_str()],
        Value::String(text) => text.split(',').collect(),
        _ => Vec::new(),
    };
    texts
        .into_iter()
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .collect()
}

fn declared_name(memory: &Memory) -> Option<String> {
    Some(
        yaml::plain(memory.page.as_ref().ok()?.field("name")?)
            .trim()
            .to_owned(),
    )
}

pub fn check(memories: &[Memory]) -> Vec<Issue> {
    let partners: HashSet<String> = memories
        .iter()
        .filter(|memory| matches!(memory.kind, Kind::Instruction | Kind::Prompt))
        .map(|memory| memory.name().to_lowercase())
        .collect();
    let names: HashSet<String> = memories.iter().flat_map(names_of).collect();
    let (mut issues, mut scopes) = (Vec::new(), HashMap::new());
    for memory in memories {
        let page = match &memory.page {
            Ok(page) if memory.kind != Kind::Companion => page,
            Ok(_) => continue,
            Err(unreadable) => {
                issues.push((**unreadable).clone());
                continue;
            }
        };
        let issue = |check, message: String| Issue::new(check, &memory.path, None, message);
        issues.extend(
            front_matter_fault(memory.kind, page).map(|fault| issue(Check::FrontMatter, fault)),
        );
        issues.extend(broken_relations(memory, page, &names));
        if memory.kind != Kind::Skill {
            continue;
        }
        let (folder, declared) = (memory.name(), declared_name(memory));
        let has_partner = [Some(folder), declared.as_deref()]
            .into_iter()
            .flatten()
            .any(|name| partners.contains(&name.to_lowercase()));
        if is_workflow_skill(memory) && !has_partner {
            let message = format!(
                "a workflow skill with neither `{folder}.instructions.md` nor `{folder}.prompt.md`"
            );
            issues.push(Issue {
                target: Some(folder.to_owned()),
                ..issue(Check::Trifecta, message)
            });
        }
        issues.extend(declared.filter(|name| name != folder).map(|name| {
            issue(
                Check::SkillName,
                format!("is named `{name}`, but its folder is `{folder}`"),
            )
        }));
        issues.extend(
            (page.body_size < SHORTEST_BODY)
                .then(|| issue(Check::EmptySkill, "has next to no body".into())),
        );
        let mut scope = page
            .field("applyTo")
            .or_else(|| page.field("applies-to"))
            .map(items)
            .unwrap_or_default();
        scope.sort();
        if !scope.iter().all(|glob| CATCH_ALLS.contains(&glob.as_str())) {
            let first = *scopes.entry(scope).or_insert(folder);
            issues.extend((first != folder).then(|| {
                issue(
                    Check::SameScope,
                    format!("has the same `applyTo` as the skill `{first}`"),
                )
            }));
        }
    }
    issues
}

fn front_matter_fault(kind: Kind, page: &Page) -> Option<String> {
    let lacks = |key: &&str| page.field(key).is_none();
    let missing: Vec<&str> = match kind {
        _ if page.front_matter.is_err() => return page.front_matter.clone().err(),
        Kind::Skill => ["name", "description"].into_iter().filter(lacks).collect(),
        Kind::Instruction => ["applyTo", "description"]
            .iter()
            .all(lacks)
            .then_some("applyTo` or `description")
            .into_iter()
            .collect(),
        _ => ["description"].into_iter().filter(lacks).collect(),
    };
    (!missing.is_empty())
        .then(|| format!("has front matter that lacks `{}`", missing.join("` and `")))
}

/// Every way to name a memory file: by its name, or by any tail of its path.
fn names_of(memory: &Memory) -> Vec<String> {
    let path = memory.path.as_str();
    let stems = [
        Some(path),
        path.strip_suffix(".md"),
        path.rsplit_once('/')
            .map(|(folder, _)| folder)
            .filter(|_| memory.kind == Kind::Skill),
    ];
    let tails = stems.into_iter().flatten().flat_map(|stem| {
        [stem]
            .into_iter()
            .chain(stem.match_indices('/').map(|(at, _)| &stem[at + 1..]))
    });
    tails
        .chain([memory.name()])
        .map(str::to_owned)
        .chain(declared_name(memory))
        .map(|name| name.to_lowercase())
        .collect()
}

fn broken_relations(memory: &Memory, page: &Page, names: &HashSet<String>) -> Vec<Issue> {
    let is_known = |target: &str| {
        let from_file = super::normalize(&Path::new(&memory.path).with_file_name(target));
        [target.trim_matches('/'), &from_file.to_string_lossy()]
            .iter()
            .any(|name| names.contains(&name.to_lowercase()))
    };
    let relations = RELATIONS.iter().flat_map(|key| {
        page.field(key)
            .map(items)
            .unwrap_or_default()
            .into_iter()
            .map(move |target| (key, target))
    });
    let issue = |(key, target): (&&str, String)| {
        let from_key = page
            .front_source
            .lines()
            .enumerate()
            .skip_while(|(_, line)| !line.to_lowercase().starts_with(key));
        let line = from_key
            .into_iter()
            .find(|(_, line)| line.contains(&target))
            .map_or(1, |(at, _)| at + 1);
        let message = format!("`{key}` names `{target}`, which is no memory file");
        Issue {
            target: Some(target),
            ..Issue::new(Check::BrokenReference, &memory.path, Some(line), message)
        }
    };
    relations
        .filter(|(_, target)| !is_known(target) && !target.contains("://"))
        .map(issue)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::WORKFLOW_HEADING;

    #[test]
    fn headings_that_make_a_workflow() {
        for heading in [
            "Workflow",
            "PROCESS",
            "Step 1",
            "step 2: build",
            "Phase A",
            "PreparedTree b - test",
            "Procedure 10b",
            "Step A Set up",
            "Process B in full",
            "PreparedTree A setup",
        ] {
            assert!(WORKFLOW_HEADING.is_match(heading), "{heading}");
        }
        for heading in [
            "Workflows",
            "Workflow tips",
            "Step",
            "Steps",
            "Step by step",
            "Process a file",
            "Process I/O",
            "Our process",
            "Phase out",
        ] {
            assert!(!WORKFLOW_HEADING.is_match(heading), "{heading}");
        }
    }
}
