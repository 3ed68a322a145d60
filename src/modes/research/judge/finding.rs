//! What the judge can find wrong with a program, and how serious each thing is.

use std::fmt;

use serde::Serialize;

/// The most serious comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

impl Severity {
    pub fn prevents_approval(self) -> bool {
        matches!(self, Self::Critical | Self::High)
    }
}

/// The check that a program failed. Reports show the serialised name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Syntax,
    #[serde(rename = "C1")]
    Goal,
    #[serde(rename = "C2")]
    MetricCommand,
    #[serde(rename = "C3")]
    Direction,
    #[serde(rename = "C4")]
    GuardCommand,
    #[serde(rename = "C5")]
    Scope,
    #[serde(rename = "C6")]
    ScopeMatches,
    #[serde(rename = "C7")]
    Target,
    #[serde(rename = "C8")]
    MaxIterations,
    #[serde(rename = "C9")]
    Strategy,
    #[serde(rename = "C10")]
    Compute,
    #[serde(rename = "C11")]
    Hardware,
    #[serde(rename = "C12")]
    Notes,
    Placeholder,
    Substitution,
    UnknownKey,
    #[serde(rename = "metric")]
    MetricRuns,
    #[serde(rename = "guard")]
    GuardPasses,
}

impl Check {
    fn severity(self) -> Severity {
        match self {
            Self::Syntax
            | Self::Goal
            | Self::MetricCommand
            | Self::Direction
            | Self::GuardCommand
            | Self::Placeholder
            | Self::MetricRuns
            | Self::GuardPasses => Severity::Critical,
            Self::Scope | Self::ScopeMatches | Self::Substitution => Severity::High,
            Self::Target | Self::MaxIterations | Self::Strategy => Severity::Medium,
            Self::Compute | Self::Hardware | Self::Notes | Self::UnknownKey => Severity::Low,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    #[serde(rename = "id")]
    pub check: Check,
    pub severity: Severity,
    pub line: Option<usize>,
    /// For a command that failed, the lines after the first are its output.
    pub message: String,
}

impl Finding {
    pub fn new(check: Check, line: Option<usize>, message: impl Into<String>) -> Self {
        Self {
            check,
            severity: check.severity(),
            line,
            message: message.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(out, "line {line}: ")?;
        }
        out.write_str(&self.message)
    }
}
