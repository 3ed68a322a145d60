//! One thing that a check found, and how serious it is.

use std::ops::Range;

use serde::de::value::{self, StringDeserializer};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The most serious comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    Warning,
    Info,
}

/// The kinds of issue, in the order in which they are worth mending.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// A workflow skill has no instruction or prompt of the same name.
    #[serde(rename = "incomplete-trifecta", alias = "trifecta")]
    Trifecta,
    Unreadable,
    FrontMatter,
    /// A field of the front matter has a type or a length that a loader refuses.
    RejectedField,
    BrokenReference,
    Brand,
    VersionDrift,
    ReviewQueue,
    /// A path in backticks names a memory file that no longer exists.
    DeletedFile,
    /// A link works only on Windows.
    Backslash,
    /// A link leads to a missing file that git ignores.
    Generated,
    /// A link leads to a file, but to no heading in it.
    Fragment,
    /// Two skills have the same `applyTo`.
    SameScope,
    SkillName,
    EmptySkill,
}

impl Check {
    /// The check whose issues have this `type`, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        let name = name.trim().to_lowercase().replace(['_', ' '], "-");

        Self::deserialize(StringDeserializer::new(name)).map_err(|error: value::Error| {
            let cause = error
                .to_string()
                .replace("unknown variant", "unknown check");
            Error::new(cause).hint("correct the name in .preflight.yml")
        })
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Trifecta => Severity::Critical,
            Self::Unreadable
            | Self::FrontMatter
            | Self::RejectedField
            | Self::BrokenReference
            | Self::Brand
            | Self::VersionDrift
            | Self::ReviewQueue => Severity::Warning,
            Self::DeletedFile
            | Self::Backslash
            | Self::Generated
            | Self::Fragment
            | Self::SameScope
            | Self::SkillName
            | Self::EmptySkill => Severity::Info,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Issue {
    pub severity: Severity,
    #[serde(rename = "type")]
    pub check: Check,
    /// From the workspace's root.
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
    /// The link, path or name that the issue is about, as it is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// What `--repair` would put in place of the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The bytes of the file's text that hold the target. Only links have this.
    #[serde(skip)]
    pub span: Option<Range<usize>>,
}

impl Issue {
    pub fn new(check: Check, file: &str, message: impl Into<String>) -> Self {
        Self {
            severity: check.severity(),
            check,
            file: file.to_owned(),
            line: None,
            message: message.into(),
            target: None,
            fix: None,
            span: None,
        }
    }

    pub fn at_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    pub fn with_target(mut self, target: impl Into<String>) -> Self {
        self.target = Some(target.into());
        self
    }

    /// Whether it counts against the workspace's health.
    pub fn is_serious(&self) -> bool {
        self.severity != Severity::Info
    }
}
