//! A memory file: its kind, its name and its parsed content.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::issue::Issue;
use super::layout::{Kind, Loader, Role};
use super::page::Page;
use super::reading;
use crate::text::pattern;

const FILE_ENDINGS: [&str; 4] = [".instructions.md", ".prompt.md", ".agent.md", ".md"];

/// A heading that marks a workflow. A letter after the word counts where it is a label ("Step A",
/// "step b: test"), but not where it starts a phrase ("Process a file", "Process I/O").
static WORKFLOW_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        // The word alone.
        r"^(?i:workflow|procedure|process)$",
        // The word with a number or a letter.
        r"|^(?i:workflow|procedure|process|phase|step|stage)",
        r"(?:\s*\d|\s+[A-Za-z](?:$|[:.)]|\s+[-–—(])|\s+[A-Zb-z]\s)",
        // After these two words, "a" is a label even in lower case.
        r"|^(?i:phase|step)\s+a\s",
    ))
});

pub struct Memory {
    /// From the workspace's root.
    pub path: String,
    pub role: Role,
    /// The content, or the issue that says why it cannot be read.
    pub page: Result<Page, Box<Issue>>,
}

impl Memory {
    pub fn read(root: &Path, path: String, role: Role) -> Self {
        let page = reading::read_text(root, &path).map(|text| Page::parse(&text.raw));
        Self { path, role, page }
    }

    /// The name of a skill's folder, or that of any other file without its endings.
    pub fn name(&self) -> &str {
        if self.role.kind == Kind::Skill {
            return self.folder_name();
        }

        let file_name = self.path.rsplit('/').next().unwrap_or_default();
        let lower_case = file_name.to_ascii_lowercase();
        for ending in FILE_ENDINGS {
            if let Some(stem) = lower_case.strip_suffix(ending) {
                return &file_name[..stem.len()];
            }
        }
        file_name
    }

    /// Empty for a file at the top of the workspace.
    pub fn folder_name(&self) -> &str {
        self.path.rsplit('/').nth(1).unwrap_or_default()
    }

    /// The `name` in its front matter.
    pub fn declared_name(&self) -> Option<String> {
        self.page.as_ref().ok()?.text_field("name")
    }

    /// Only `.github/` has the instructions and prompts that complete a trifecta.
    pub fn needs_trifecta(&self) -> bool {
        self.role.loader == Loader::Copilot && self.is_workflow_skill()
    }

    /// Whether it is a skill that describes steps to follow.
    pub fn is_workflow_skill(&self) -> bool {
        if self.role.kind != Kind::Skill {
            return false;
        }
        let Ok(page) = &self.page else {
            return false;
        };

        let tier = page.text_field("tier").unwrap_or_default();
        if tier.eq_ignore_ascii_case("workflow") {
            return true;
        }

        page.top_headings
            .iter()
            .any(|heading| WORKFLOW_HEADING.is_match(heading.text.trim()))
    }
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
            "Stage b - test",
            "Procedure 10b",
            "Step A Set up",
            "Process B in full",
            "Stage A setup",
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
