//! Puts the report of a check into words: the verdict, who must act, and the evidence.

use std::collections::HashSet;

use super::report::{Explanation, Failure, Report, Sibling, SiblingStatus};
use super::sections::{self, TESTS_LISTED, class_words};
use super::test_list;
use crate::blame::finding::{Class, Verdict};
use crate::render::output::{Outcome, Presentable};
use crate::render::{
    Block, Case, CaseResult, Document, Line, Tone, capped_list, code, text, toned, wire_name,
};
use crate::text::{count, some_of};

/// A terminal counts the groups of failures that come after these.
const GROUPS_UNFOLDED: usize = 3;
const PLACES_NAMED: usize = 4;

pub fn verdict_words(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::MergeConflict => "does not merge",
        Verdict::PytestCollectionError => class_words(Class::PytestCollectionError),
        Verdict::PureWarriorBug => class_words(Class::PureWarriorBug),
        Verdict::CrossWaveInteraction => class_words(Class::CrossWaveInteraction),
        Verdict::PreExistingDebt => "only failures that the base has too",
        Verdict::Green => "this change breaks nothing",
    }
}

impl Report {
    /// Who must do what, in a sentence or two.
    fn call_to_action(&self) -> Line {
        match self.verdict {
            Verdict::MergeConflict => self.action_for_conflict(),
            Verdict::CrossWaveInteraction => self.action_for_interaction(),
            Verdict::PytestCollectionError | Verdict::PureWarriorBug => self.action_for_own_bug(),
            Verdict::PreExistingDebt | Verdict::Green => self.no_action(),
        }
    }

    fn action_for_conflict(&self) -> Line {
        let unmergeable = self.siblings_with(&[
            SiblingStatus::ConflictsWithBase,
            SiblingStatus::ConflictsWithCandidate,
        ]);
        if !unmergeable.is_empty() {
            return text("In strict mode every sibling must merge. Resolve the conflicts of ")
                .names(&unmergeable)
                .text(".");
        }

        text("The author of ")
            .code(&self.candidate.name)
            .text(" must merge or rebase on ")
            .code(&self.base.name)
            .text(" and resolve the conflicts.")
    }

    fn action_for_interaction(&self) -> Line {
        if self.is_blocked_only_by(Class::SiblingBug) {
            return text("In strict mode a sibling's failure blocks. Fix ")
                .names(&self.partners())
                .text(" first.");
        }

        code(&self.candidate.name)
            .text(" passes alone and fails with ")
            .names(&self.partners())
            .text(". Their authors must agree on a fix before they all land.")
    }

    fn action_for_own_bug(&self) -> Line {
        if self.is_blocked_only_by(Class::Flaky) {
            return text("In strict mode a flaky test blocks. Make it steady, then check again.");
        }

        if self.is_blocked_only_by(Class::PreExistingDebt) {
            return text(
                "In strict mode an old failure blocks when it fails differently. The author of ",
            )
            .code(&self.candidate.name)
            .text(" must mend it, or leave it as it was.");
        }

        let own = |failure: &Failure| failure.culprits.contains(&self.candidate.name);
        if !self.partners().is_empty() && !self.blocking_failures().any(own) {
            return code(&self.candidate.name)
                .text(" has to wait for a fix in ")
                .names(&self.partners())
                .text(".");
        }

        if self.runs_no_test_anywhere() {
            return text("No test runs on ")
                .code(&self.base.name)
                .text(" either, so the fault is in the set-up or the base.");
        }

        text("The author of ")
            .code(&self.candidate.name)
            .text(" must fix this: merged into ")
            .code(&self.base.name)
            .text(", it fails without any sibling.")
    }

    fn no_action(&self) -> Line {
        // In a push to the base, the candidate has the base's own name.
        let subject = if self.candidate.name == self.base.name {
            text("this commit")
        } else {
            code(&self.candidate.name)
        };
        let ending = match self.siblings_with(&[SiblingStatus::Tested]).len() {
            0 => ".".to_owned(),
            tested if self.in_batch => format!(", in a batch with {}.", count(tested, "sibling")),
            tested => format!(", alone and with {}.", count(tested, "sibling")),
        };

        text("Nobody needs to act: ")
            .then(subject)
            .text(" adds no failure to ")
            .code(&self.base.name)
            .text(ending)
    }

    fn runs_no_test_anywhere(&self) -> bool {
        self.verdict == Verdict::PytestCollectionError
            && self.blocking_failures().all(Failure::ran_nowhere)
    }

    fn is_blocked_only_by(&self, class: Class) -> bool {
        self.blocking_failures()
            .all(|failure| failure.class == class)
    }

    fn siblings_with(&self, statuses: &[SiblingStatus]) -> Vec<&String> {
        let siblings = self
            .siblings
            .iter()
            .filter(|sibling| statuses.contains(&sibling.status));
        siblings.map(|sibling| &sibling.change.name).collect()
    }

    fn headline(&self) -> Block {
        let words = sections::with_wire_name(text(verdict_words(self.verdict)), &self.verdict);

        if self.blocked {
            Block::Headline(Tone::Bad, text("Blocked: ").then(words))
        } else {
            Block::Headline(Tone::Good, text("Passed: ").then(words))
        }
    }

    /// The verdict, who must act, and what blocks. It is the start of the whole report.
    pub fn essentials(&self) -> Document {
        let mut document = Document::default();
        document.push(self.headline());
        document.push(Block::Paragraph(self.call_to_action()));

        document.section(
            "Conflicting paths",
            capped_list(self.conflicts.iter().map(code), TESTS_LISTED),
        );

        let mut explained = HashSet::new();
        for explanation in self.explanations.iter().flatten() {
            let is_covered = |failure: &&Failure| covers(explanation, failure);
            if let Some(first) = self.blocking_failures().find(is_covered) {
                sections::add_explanation(&mut document, explanation, first, &self.base.name);
            }
            explained.extend(explanation.ids.iter().map(|id| (id, &explanation.culprits)));
        }

        let others = self
            .blocking_failures()
            .filter(|failure| !explained.contains(&(&failure.id, &failure.culprits)));
        sections::add_blocking_failures(&mut document, others, &self.base.name, GROUPS_UNFOLDED);

        document
    }

    fn recap(&self) -> Block {
        let mut fields = Vec::new();
        if !self.conflicts.is_empty() {
            fields.push(("paths", text(some_of(&self.conflicts, PLACES_NAMED))));
        }
        if let Some(first) = self.blocking_failures().next() {
            fields.push(("first", sections::one_line(first)));
        }
        if let Some(explanation) = self.explanations.iter().flatten().next() {
            let hunks = explanation.hunks.iter();
            let places: Vec<String> = hunks
                .map(|hunk| format!("{}:{} ({})", hunk.file, hunk.line, hunk.change))
                .collect();
            fields.push(("lines", text(some_of(&places, PLACES_NAMED))));
        }

        Block::Recap(vec![
            self.headline(),
            Block::Paragraph(self.call_to_action()),
            Block::Fields(fields),
        ])
    }

    fn next_step(&self) -> Option<Line> {
        if self.verdict == Verdict::MergeConflict {
            return Some(self.step_for_conflict());
        }
        if self.runs_no_test_anywhere() {
            return Some(code("preflight doctor"));
        }

        if self.explanations.iter().flatten().next().is_some() {
            return Some(text("fix the lines that are shown, and check again."));
        }

        let to_reproduce = self.blocking_failures().next()?.reproduce.as_ref();
        self.command_to_explain.as_ref().or(to_reproduce).map(code)
    }

    /// It names a commit, since the local branch may lag behind the one that was judged.
    fn step_for_conflict(&self) -> Line {
        let sibling_with = |status| {
            let mut siblings = self.siblings.iter();
            siblings.find(|it| it.status == status).map(|it| &it.change)
        };
        let outdated = sibling_with(SiblingStatus::ConflictsWithBase);
        let rival = sibling_with(SiblingStatus::ConflictsWithCandidate);

        let (from, into) = match (outdated, rival) {
            (Some(sibling), _) => (&self.base, sibling),
            (None, Some(sibling)) => (sibling, &self.candidate),
            (None, None) => (&self.base, &self.candidate),
        };
        code(format!("git merge {}", crate::git::short(&from.commit)))
            .text(", to merge ")
            .code(&from.name)
            .text(" into ")
            .code(&into.name)
    }

    /// A terminal lists the siblings that there is something to say about, and counts the others.
    fn add_siblings(&self, document: &mut Document) {
        let table = |siblings: &[&Sibling]| Block::Table {
            header: vec!["sibling", "status", "detail"],
            rows: siblings.iter().map(|it| self.sibling_row(it)).collect(),
        };

        let all: Vec<&Sibling> = self.siblings.iter().collect();
        if all.is_empty() {
            return;
        }
        let (quiet, eventful): (Vec<&Sibling>, Vec<&Sibling>) =
            all.iter().partition(|sibling| self.is_uneventful(sibling));

        let mut short = Vec::new();
        if !eventful.is_empty() {
            short.push(table(&eventful));
        }
        if !quiet.is_empty() {
            short.push(sections::counted(text(count_by_status(&quiet))));
        }

        let full = vec![table(&all)];
        document.section("Siblings", Block::Abridged { short, full });
    }

    fn is_uneventful(&self, sibling: &Sibling) -> bool {
        match sibling.status {
            SiblingStatus::Tested => !self.interacts_with(sibling),
            SiblingStatus::AlreadyMerged => true,
            SiblingStatus::Skipped => self.verdict == Verdict::MergeConflict,
            SiblingStatus::Broken
            | SiblingStatus::ConflictsWithBase
            | SiblingStatus::ConflictsWithCandidate => false,
        }
    }

    fn interacts_with(&self, sibling: &Sibling) -> bool {
        self.failures.iter().any(|failure| {
            failure.class == Class::CrossWaveInteraction
                && failure.culprits.contains(&sibling.change.name)
        })
    }

    fn sibling_row(&self, sibling: &Sibling) -> Vec<Line> {
        let status = match sibling.status {
            SiblingStatus::Tested => text(wire_name(&sibling.status)),
            _ => toned(Tone::Caution, wire_name(&sibling.status)),
        };

        let detail = if self.interacts_with(sibling) && sibling.detail.is_empty() {
            "interacts with this change"
        } else {
            &sibling.detail
        };

        vec![sections::titled(&sibling.change), status, text(detail)]
    }
}

/// One test can fail with several sets of culprits.
fn covers(explanation: &Explanation, failure: &Failure) -> bool {
    explanation.ids.first() == Some(&failure.id) && explanation.culprits == failure.culprits
}

/// For example "30 tested without trouble, 2 already merged".
fn count_by_status(siblings: &[&Sibling]) -> String {
    let mut parts = Vec::new();

    for (status, words) in [
        (SiblingStatus::Tested, "tested without trouble"),
        (SiblingStatus::AlreadyMerged, "already merged"),
        (SiblingStatus::Skipped, "not tested"),
    ] {
        let number = siblings.iter().filter(|it| it.status == status).count();
        if number > 0 {
            parts.push(format!("{number} {words}"));
        }
    }
    parts.join(", ")
}

impl Presentable for Report {
    fn outcome(&self) -> Option<Outcome> {
        Some(Outcome {
            verdict: wire_name(&self.verdict),
            blocked: self.blocked,
        })
    }

    fn document(&self) -> Document {
        let mut document = self.essentials();
        self.add_siblings(&mut document);

        let silenced = capped_list(self.silenced.iter().map(code), TESTS_LISTED);
        document.section(
            "Silenced: these run on the base, and no longer count",
            silenced,
        );

        sections::add_excused_failures(&mut document, &self.failures);
        document.notes(&self.notes);
        sections::add_footer(
            &mut document,
            &self.base,
            self.tests.as_ref(),
            self.runs,
            self.kept.as_ref(),
        );

        document.push(self.recap());
        document
            .blocks
            .extend(self.next_step().map(Block::NextStep));
        document
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();
        if self.verdict == Verdict::MergeConflict {
            let result = CaseResult::Failure {
                kind: wire_name(&self.verdict),
                message: format!("conflicts in {}", self.conflicts.join(", ")),
            };
            cases.push(Case::new("preflight", "merge", result));
        }

        cases.extend(test_list::junit_cases(&self.cases, &self.failures));
        cases
    }
}
