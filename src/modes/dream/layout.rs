//! Tells from a path whether it names a memory file, of what kind, and which program loads it.
//!
//! A *root* is a folder that holds `skills/`, `agents/` and the like. Nothing here looks at the
//! disk, so the answers hold for deleted files too.

use std::collections::BTreeSet;

use super::project_files::is_foreign;
use crate::python::layout::{file_name, normalize};

const COPILOT_ROOT: &str = ".github/";
const CLAUDE_FOLDER: &str = ".claude";
const PLUGIN_MARKER: &str = ".claude-plugin";
/// The roots that follow the Agent Skills specification, and add no rule of their own.
const GENERIC_FOLDERS: [&str; 2] = [".agents", ".codex"];

/// The folders of a root that hold memory files.
const MEMORY_FOLDERS: [&str; 6] = [
    "skills",
    "instructions",
    "prompts",
    "agents",
    "commands",
    "rules",
];

/// These count at any depth, but only as spelled here: `docs/agents.md` is an ordinary page.
const GUIDE_NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"];
/// These count in any letter case.
const TOP_GUIDES: [&str; 5] = [
    "agents.md",
    "claude.md",
    "copilot-instructions.md",
    ".github/agents.md",
    ".github/copilot-instructions.md",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Skill,
    Instruction,
    Prompt,
    /// A prompt in `commands/`, which needs no front matter.
    Command,
    Agent,
    /// Plain instructions, such as `AGENTS.md`. Only its links are checked.
    Guide,
    /// Other markdown in a skill's folder. Only its links are checked.
    Companion,
}

/// The program that reads a memory file, and whose rules it has to follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loader {
    Copilot,
    Claude,
    ClaudePlugin,
    /// Any assistant that follows the Agent Skills specification.
    Generic,
}

impl Loader {
    pub fn is_claude(self) -> bool {
        matches!(self, Self::Claude | Self::ClaudePlugin)
    }
}

/// Why a root is searched. The snapshot counts the two groups apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// `.github/`, or a folder that `dream.roots` names.
    Declared,
    Discovered,
}

/// What a path says about a memory file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Role {
    pub kind: Kind,
    pub loader: Loader,
    pub origin: Origin,
}

/// Which files of a root are memory files.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    SkillsOnly,
    /// Skills, and files with an ending such as `.prompt.md`.
    MarkedFiles,
    /// Also plain markdown in `agents/`, `commands/` and `rules/`.
    Everything,
}

pub struct Root {
    /// The start of the paths in it: `a/b/`, or nothing for the workspace itself.
    pub prefix: String,
    loader: Loader,
    origin: Origin,
    contents: Contents,
}

impl Root {
    pub fn has_memory_folder(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        match self.contents {
            Contents::SkillsOnly => name == "skills",
            Contents::MarkedFiles | Contents::Everything => MEMORY_FOLDERS.contains(&name.as_str()),
        }
    }

    fn role_of(&self, path: &str) -> Option<Role> {
        let start = path.get(..self.prefix.len())?;
        if !start.eq_ignore_ascii_case(&self.prefix) {
            return None;
        }

        let inner = path[self.prefix.len()..].to_lowercase();
        let parts: Vec<&str> = inner.split('/').collect();
        let kind = match self.contents {
            Contents::SkillsOnly => kind_in_skills(&parts),
            Contents::MarkedFiles => kind_by_ending(&parts),
            Contents::Everything => self.kind_by_folder(&parts),
        }?;

        Some(Role {
            kind,
            loader: self.loader,
            origin: self.origin,
        })
    }

    fn kind_by_folder(&self, parts: &[&str]) -> Option<Kind> {
        match parts {
            ["agents" | "commands", .., "readme.md"] => None,
            ["agents", .., _] => Some(Kind::Agent),
            ["commands", .., _] => Some(Kind::Command),
            ["rules", .., _] => Some(Kind::Guide),
            // A plugin with one skill may keep it at its top.
            ["skill.md"] if self.loader == Loader::ClaudePlugin => Some(Kind::Skill),
            _ => kind_by_ending(parts),
        }
    }
}

fn kind_by_ending(parts: &[&str]) -> Option<Kind> {
    match parts {
        ["instructions", .., file] if file.ends_with(".instructions.md") => Some(Kind::Instruction),
        ["prompts", .., file] if file.ends_with(".prompt.md") => Some(Kind::Prompt),
        ["agents", .., file] if file.ends_with(".agent.md") => Some(Kind::Agent),
        _ => kind_in_skills(parts),
    }
}

fn kind_in_skills(parts: &[&str]) -> Option<Kind> {
    match parts {
        ["skills", _, "skill.md"] => Some(Kind::Skill),
        ["skills", _, _, ..] => Some(Kind::Companion),
        _ => None,
    }
}

/// The roots of a workspace. Where two hold the same file, the earlier one decides its role.
pub struct Layout {
    pub roots: Vec<Root>,
}

impl Layout {
    /// `declared` are the folders that the policy names.
    pub fn new(declared: &[String], project_files: &[String]) -> Self {
        let discovered = discover_roots(project_files);

        let mut roots = vec![Root {
            prefix: COPILOT_ROOT.to_owned(),
            loader: Loader::Copilot,
            origin: Origin::Declared,
            contents: Contents::MarkedFiles,
        }];

        for folder in declared {
            let prefix = as_prefix(folder);
            let loader = if prefix.starts_with(COPILOT_ROOT) {
                Loader::Copilot
            } else {
                let known = discovered.iter().find(|root| root.prefix == prefix);
                known.map_or(Loader::Generic, |root| root.loader)
            };

            roots.push(Root {
                prefix,
                loader,
                origin: Origin::Declared,
                contents: Contents::Everything,
            });
        }

        roots.extend(discovered);
        Self { roots }
    }

    /// `None` if a path from the workspace's root names no memory file.
    pub fn role_of(&self, path: &str) -> Option<Role> {
        if is_guide(path) {
            return Some(Role {
                kind: Kind::Guide,
                loader: Loader::Generic,
                origin: Origin::Discovered,
            });
        }

        if !path.to_lowercase().ends_with(".md") {
            return None;
        }
        self.roots.iter().find_map(|root| root.role_of(path))
    }
}

pub fn is_guide(path: &str) -> bool {
    if TOP_GUIDES.iter().any(|top| top.eq_ignore_ascii_case(path)) {
        return true;
    }

    GUIDE_NAMES.contains(&file_name(path)) && !path.split('/').any(is_foreign)
}

/// `.claude/` comes last, because it often holds only symlinks into one of the others.
fn discover_roots(project_files: &[String]) -> Vec<Root> {
    // The folders at the top are searched even if git ignores them, since assistants read them.
    let mut claude_roots = BTreeSet::from([as_prefix(CLAUDE_FOLDER)]);
    let mut generic_roots = BTreeSet::from(GENERIC_FOLDERS.map(as_prefix));
    let mut plugins = BTreeSet::new();

    for path in project_files {
        let mut start = 0;
        for name in path.split('/').take_while(|name| !is_foreign(name)) {
            let end = start + name.len();
            if name == PLUGIN_MARKER {
                plugins.insert(as_prefix(&path[..start]));
            } else if name == CLAUDE_FOLDER {
                claude_roots.insert(as_prefix(&path[..end]));
            } else if GENERIC_FOLDERS.contains(&name) {
                generic_roots.insert(as_prefix(&path[..end]));
            }
            start = end + 1;
        }
    }

    let root = |prefix, loader, contents| Root {
        prefix,
        loader,
        origin: Origin::Discovered,
        contents,
    };

    let mut roots = Vec::new();
    for prefix in plugins {
        roots.push(root(prefix, Loader::ClaudePlugin, Contents::Everything));
    }
    if project_files.iter().any(|path| is_top_level_skill(path)) {
        roots.push(root(String::new(), Loader::Generic, Contents::SkillsOnly));
    }
    for prefix in generic_roots {
        roots.push(root(prefix, Loader::Generic, Contents::Everything));
    }
    for prefix in claude_roots {
        roots.push(root(prefix, Loader::Claude, Contents::Everything));
    }
    roots
}

/// A `skills/` folder without any such file is something else, such as a Python package.
fn is_top_level_skill(path: &str) -> bool {
    path.starts_with("skills/") && path.to_lowercase().ends_with("/skill.md")
}

/// A folder as the start of the paths in it: `./a//b` gives `a/b/`, and `.` gives nothing.
pub fn as_prefix(folder: &str) -> String {
    let mut prefix = normalize(folder);
    if !prefix.is_empty() {
        prefix.push('/');
    }
    prefix
}

#[cfg(test)]
mod tests {
    use super::Kind::{Agent, Command, Companion, Guide, Skill};
    use super::Loader::{Claude, ClaudePlugin, Copilot, Generic};
    use super::*;

    fn layout(declared: &[&str], files: &[&str]) -> Layout {
        let owned = |paths: &[&str]| Vec::from_iter(paths.iter().map(|path| path.to_string()));
        Layout::new(&owned(declared), &owned(files))
    }

    #[test]
    fn the_usual_layouts_need_no_policy() {
        let cases = [
            (".github/skills/a/SKILL.md", Skill, Copilot),
            (".claude/commands/git/push.md", Command, Claude),
            (".claude/rules/style.md", Guide, Claude),
            ("web/.claude/agents/a.md", Agent, Claude),
            (".agents/skills/a/notes.md", Companion, Generic),
            ("skills/a/SKILL.md", Skill, Generic),
            ("kits/tea/agents/a.md", Agent, ClaudePlugin),
            ("kits/tea/SKILL.md", Skill, ClaudePlugin),
            (".claude/agents/CLAUDE.md", Guide, Generic),
        ];
        let mut files: Vec<&str> = cases.iter().map(|(path, ..)| *path).collect();
        files.push("kits/tea/.claude-plugin/plugin.json");
        let layout = layout(&[], &files);

        for (path, kind, loader) in cases {
            let role = layout.role_of(path).unwrap();
            assert_eq!((role.kind, role.loader), (kind, loader), "{path}");
        }
    }

    #[test]
    fn look_alikes_are_no_memory_files() {
        let files = [
            "docs/agents.md",
            "agents/notes.md",
            "skills/weather/README.md",
            ".claude/agents/README.md",
            ".github/agents/notes.md",
            "node_modules/a/AGENTS.md",
            "node_modules/a/.claude/commands/a.md",
        ];
        let layout = layout(&[], &files);

        for path in files {
            assert_eq!(layout.role_of(path), None, "{path}");
        }
    }

    #[test]
    fn a_declared_root_keeps_its_loader() {
        let role = layout(&["./.claude"], &[]).role_of(".claude/agents/a.md");

        let expected = Role {
            kind: Agent,
            loader: Claude,
            origin: Origin::Declared,
        };
        assert_eq!(role, Some(expected));
    }
}
