//! The key of every cached value. All keys are named here, so that the code which stores a value
//! and the code which looks for it cannot disagree about what the value depends on.

use std::path::Path;

use serde::Serialize;

use crate::text;

/// Part of every key. Raise it in a release that corrects a verdict or changes the form of a
/// cached value; whatever earlier releases stored is then no longer found.
const EPOCH: u32 = 2;

/// Stands for a value that is too large, or too private, to be written into a key.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn of(value: &impl Serialize) -> Self {
        Self(text::digest(value))
    }
}

/// What a cached value is, and all that it depends on. Commits and trees are given by their ids.
#[derive(Debug, Serialize)]
pub enum Key<'a> {
    /// A run of the whole suite. Any attempt but the first serves only the process that made it.
    FullRun {
        suite: &'a Fingerprint,
        tree: &'a str,
        layers: Option<&'a str>,
        attempt: &'a str,
    },
    /// The judgement of one candidate among its siblings.
    Judgement {
        suite: &'a Fingerprint,
        base_tree: &'a str,
        merged_trees: &'a Fingerprint,
        question: &'a Fingerprint,
    },
    /// The merge of two commits. The base's tree holds the `.gitattributes` that apply.
    Merge {
        base_tree: &'a str,
        ours: &'a str,
        theirs: &'a str,
        is_shallow: bool,
        is_by_union: bool,
    },
    /// Whether each of many pairs of commits merges.
    PairMerges {
        base_tree: &'a str,
        pairs: &'a Fingerprint,
        is_shallow: bool,
    },
    /// The commit that stands for the uncommitted work in a worktree.
    Snapshot { head: &'a str, tree: &'a str },
    /// The last verdict on a local branch.
    LastVerdictOnBranch { branch: &'a str },
    /// The last verdict on a worktree that has no branch.
    LastVerdictInWorktree { folder: &'a Path },
    /// For the tips of local branches, whether this commit of the base has had their work.
    LandedBranches { base: &'a str, is_shallow: bool },
    /// The tests of a repository that have both passed and failed on one tree.
    UnsteadyTests,
    /// The heads of a repository's changes that were found to be red.
    RedHeads,
    /// How long a repository's suite took the last time, and what failed.
    RecentRuns,
    /// What an interpreter has installed, and where it imports the project from.
    PythonEnvironment { probe: &'a Fingerprint },
    /// The Python projects of a base and its changes. `listed` is the policy's choice.
    Projects {
        base_tree: &'a str,
        changed_trees: &'a Fingerprint,
        listed: &'a [String],
        version: &'a str,
    },
    /// Which of the modules that only an install has were ever tracked.
    OnceTracked { question: &'a Fingerprint },
    /// What a tree, or the files of a checkout, declare for one project.
    Declarations {
        source: &'a Fingerprint,
        project: &'a str,
        version: &'a str,
    },
    /// The files that each of some trees changes against the base, and that can matter to an
    /// environment.
    EditedDeclarations {
        base_tree: &'a str,
        changed_trees: &'a Fingerprint,
        version: &'a str,
    },
    /// How the packages of an environment stand to some requirements.
    Inventory {
        environment: &'a str,
        question: &'a Fingerprint,
    },
    /// What a finished layer holds. It is stored inside the layer.
    LayerManifest,
    /// The open pull requests, as GitHub last listed them.
    LastSeenPulls,
    /// The authors of pull requests who were lately found to have no write permission.
    Strangers,
    /// The conflicts that the post-commit hook has already mentioned for a branch.
    ReportedConflicts { branch: Option<&'a str> },
    /// The stop hook has held an assistant for this finding, on these files.
    ToldToAssistant {
        worktree: &'a Path,
        tree: &'a str,
        ground: &'a Fingerprint,
    },
    /// When the post-commit hook last swept a folder.
    LastSweep { root: &'a Path },
    /// When `dream` last ran in a workspace.
    LastDream { workspace: &'a Path },
}

impl Key<'_> {
    /// The name of the file that holds the value.
    pub fn file_name(&self) -> String {
        text::digest(&(EPOCH, self))
    }
}
