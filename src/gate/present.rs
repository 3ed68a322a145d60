//! Puts the report of a check into words: the verdict, who must act, and the evidence.

use super::report::{Failure, Report, Sibling, SiblingStatus};
use super::sections::{self, TESTS_LISTED, class_words};
use super::test_list;
use crate::blame::finding::{Class, Verdict};
use crate::blame::run::Seen;
use crate::render::output::{Outcome, Presentable};
use crate::render::{
    Block, Case, CaseResult, Document, Line, Tone, capped_list, code, text, toned, wire_name,
};
use crate::text::count;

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
    pub fn call_to_action(&self) -> Line {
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

        if self.verdict == Verdict::PytestCollectionError
            && self.blocking_failures().all(ran_nowhere)
        {
            return text("No test runs on ")
                .code(&self.base.name)
                .text(" either, so the fault is in the set-up or the base. Start with ")
                .code("preflight doctor")
                .text(".");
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
        let words =
            code(wire_name(&self.verdict)).text(format!(" ({})", verdict_words(self.verdict)));

        if self.blocked {
            Block::Headline(Tone::Bad, text("Blocked: ").then(words))
        } else {
            Block::Headline(Tone::Good, text("Passed: ").then(words))
        }
    }

    fn sibling_row(&self, sibling: &Sibling) -> Vec<Line> {
        let status = match sibling.status {
            SiblingStatus::Tested => text(wire_name(&sibling.status)),
            _ => toned(Tone::Caution, wire_name(&sibling.status)),
        };

        let interacts = self.failures.iter().any(|failure| {
            failure.class == Class::CrossWaveInteraction
                && failure.culprits.contains(&sibling.change.name)
        });
        let detail = if interacts && sibling.detail.is_empty() {
            "interacts with this change"
        } else {
            &sibling.detail
        };

        vec![sections::titled(&sibling.change), status, text(detail)]
    }
}

fn ran_nowhere(failure: &Failure) -> bool {
    failure
        .evidence
        .iter()
        .all(|observation| observation.result == Seen::NotRun)
}

impl Presentable for Report {
    fn outcome(&self) -> Option<Outcome> {
        Some(Outcome {
            verdict: wire_name(&self.verdict),
            blocked: self.blocked,
        })
    }

    fn document(&self) -> Document {
        let mut document = Document::default();
        document.push(self.headline());
        document.push(Block::Paragraph(self.call_to_action()));

        document.section(
            "Conflicting paths",
            capped_list(self.conflicts.iter().map(code), TESTS_LISTED),
        );
        sections::add_blocking_failures(&mut document, &self.failures, &self.base.name);

        let siblings = Block::Table {
            header: vec!["sibling", "status", "detail"],
            rows: self
                .siblings
                .iter()
                .map(|sibling| self.sibling_row(sibling))
                .collect(),
        };
        document.section("Siblings", siblings);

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
