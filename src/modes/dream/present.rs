//! Puts a snapshot into words: for the terminal, for the chronicle and for JUnit.

use std::collections::BTreeMap;

use serde::Serialize;

use super::issue::{Check, Issue, Severity};
use super::queue::{HEALTHY_DAYS, HEALTHY_SIZE, QUEUE_FILE};
use super::report::{Health, Snapshot};
use crate::render::output::Presentable;
use crate::render::{
    Block, Case, CaseResult, Document, Line, Tone, capped_list, code, prose, text, toned, wire_name,
};
use crate::text::count;

const SERIOUS_ISSUES_SHOWN: usize = 200;
const MINOR_ISSUES_SHOWN: usize = 20;
const TURNED_OFF: &str = "turned off";

/// The result of `--if-due` when there is nothing to do.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NotDue {
    pub due: bool,
}

impl Presentable for NotDue {
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.push(Block::Headline(Tone::Good, text("A dream is not due")));
        document
    }

    fn cases(&self) -> Vec<Case> {
        Vec::new()
    }
}

impl Presentable for Snapshot {
    fn document(&self) -> Document {
        let tone = match self.health {
            Health::Healthy if self.files.is_empty() => Tone::Caution,
            Health::Healthy => Tone::Good,
            Health::Good => Tone::Caution,
            Health::NeedsAttention => Tone::Bad,
        };

        let mut document = Document::default();
        document.push(Block::Headline(tone, text(self.one_line())));
        self.add_issue_lists(&mut document);
        document.section("Recommendations", Block::List(self.recommendations()));
        self.add_repairs_and_notes(&mut document);
        document.section("Summary", self.summary());
        document
    }

    /// One case for each file, which fails if the file has a serious issue.
    fn cases(&self) -> Vec<Case> {
        let overdue_queue = self.overdue_queue().map(|queue| {
            let message = format!("needs attention. {}", queue.signals.join(" "));
            Issue::new(Check::ReviewQueue, QUEUE_FILE, message)
        });

        let mut issues_by_file: BTreeMap<&str, Vec<&Issue>> = BTreeMap::new();
        for file in &self.files {
            issues_by_file.insert(file, Vec::new());
        }
        for issue in self.issues.iter().chain(&overdue_queue) {
            if issue.is_serious() {
                issues_by_file.entry(&issue.file).or_default().push(issue);
            }
        }

        let mut cases = Vec::new();
        for (file, issues) in issues_by_file {
            let mut case = Case::new("dream", file, case_result(&issues));
            case.file = Some(file.to_owned());
            cases.push(case);
        }
        cases
    }
}

impl Snapshot {
    /// The whole result in one line.
    pub fn one_line(&self) -> String {
        let status = self.status();
        let critical = self.count_of(Severity::Critical);
        let warnings = count(self.count_of(Severity::Warning), "warning");
        let mut line = format!("{status}: {critical} critical, {warnings}");

        if self.overdue_queue().is_some() {
            line.push_str(", and the review queue is behind");
        }
        line
    }

    /// The report that is kept as a markdown file. It lists every issue.
    pub(super) fn chronicle(&self, date: jiff::civil::Date) -> Document {
        let mut document = Document::default();
        document.push(Block::Title(format!("Dream Report — {date}")));
        document.section("Summary", self.summary());
        document.section("Issues Found", self.issue_table());

        let recommendations = self.recommendations();
        if recommendations.is_empty() {
            document.section("Recommendations", Block::Paragraph(text("None.")));
        } else {
            document.section("Recommendations", Block::List(recommendations));
        }

        self.add_repairs_and_notes(&mut document);
        document
    }

    fn status(&self) -> &'static str {
        match self.health {
            Health::Healthy if self.files.is_empty() => "NO MEMORY FILES",
            Health::Healthy => "HEALTHY",
            Health::Good | Health::NeedsAttention => "ATTENTION REQUIRED",
        }
    }

    fn count_of(&self, severity: Severity) -> usize {
        self.issues
            .iter()
            .filter(|issue| issue.severity == severity)
            .count()
    }

    fn add_issue_lists(&self, document: &mut Document) {
        let mut serious = Vec::new();
        let mut minor = Vec::new();

        for issue in &self.issues {
            let line = location(issue).text(" ").then(description(issue));
            let label = wire_name(&issue.severity);
            match issue.severity {
                Severity::Critical => serious.push(toned(Tone::Bad, label).text(" ").then(line)),
                Severity::Warning => serious.push(toned(Tone::Caution, label).text(" ").then(line)),
                Severity::Info => minor.push(line),
            }
        }

        document.section("Issues", capped_list(serious, SERIOUS_ISSUES_SHOWN));

        if !minor.is_empty() {
            let title = text(format!("For information: {}", minor.len()));
            let list = capped_list(minor, MINOR_ISSUES_SHOWN);
            document.push(Block::Folded(title, vec![list]));
        }
    }

    fn issue_table(&self) -> Block {
        if self.issues.is_empty() {
            return Block::Paragraph(text("None."));
        }

        let mut rows = Vec::new();
        for issue in &self.issues {
            let severity = text(wire_name(&issue.severity));
            rows.push(vec![location(issue), description(issue), severity]);
        }
        Block::Table {
            header: vec!["File", "Issue", "Severity"],
            rows,
        }
    }

    /// Advice on the serious issues, then on the review queue, then on the minor issues.
    fn recommendations(&self) -> Vec<Line> {
        let mut group_sizes: BTreeMap<(Check, Remedy), usize> = BTreeMap::new();
        for issue in &self.issues {
            *group_sizes
                .entry((issue.check, Remedy::of(issue)))
                .or_default() += 1;
        }

        let mut lines = Vec::new();
        let mut minor_lines = Vec::new();
        for ((check, remedy), size) in group_sizes {
            let line = recommendation(check, remedy, size);
            if check.severity() == Severity::Info {
                minor_lines.push(line);
            } else {
                lines.push(line);
            }
        }

        if let Some(queue) = &self.review_queue {
            for signal in &queue.signals {
                lines.push(text(format!("{signal} (needs judgment)")));
            }
        }

        lines.extend(minor_lines);
        lines
    }

    fn add_repairs_and_notes(&self, document: &mut Document) {
        let mut lines = Vec::new();
        for repair in &self.repairs {
            let change = code(&repair.from).text(" is now ").code(&repair.to);
            lines.push(code(&repair.file).text(": ").then(change));
        }

        document.section("Repairs", Block::List(lines));
        document.notes(&self.notes);
    }

    fn summary(&self) -> Block {
        let mut status = self.status().to_owned();
        if !self.files.is_empty() {
            status.push_str(&format!(" ({})", wire_name(&self.health)));
        }

        Block::Fields(vec![
            ("Files scanned", self.files_line()),
            ("Trifecta completeness", self.trifecta_line()),
            ("Broken links", self.check_line(Check::BrokenReference)),
            ("Brand violations", self.check_line(Check::Brand)),
            ("Version drift", self.check_line(Check::VersionDrift)),
            ("Review queue", self.queue_line()),
            ("Shared memory", self.shared_memory_line()),
            ("Status", text(status)),
        ])
    }

    fn files_line(&self) -> Line {
        let declared = &self.inventory;
        let discovered = &self.discovered;
        let kinds = [
            count(declared.skills + discovered.skills, "skill"),
            count(
                declared.instructions + discovered.instructions,
                "instruction",
            ),
            count(declared.prompts + discovered.prompts, "prompt"),
            count(declared.agents + discovered.agents, "agent"),
            count(
                self.files.len() - declared.total - discovered.total,
                "other",
            ),
        ];
        text(format!("{} ({})", self.files.len(), kinds.join(", ")))
    }

    fn trifecta_line(&self) -> Line {
        if self.turned_off.contains(&Check::Trifecta) {
            return text(TURNED_OFF);
        }

        let complete = self.trifectas_needed - self.trifecta_issues.len();
        let all = count(self.trifectas_needed, "workflow skill");
        text(format!("{complete} of {all}"))
    }

    fn check_line(&self, check: Check) -> Line {
        if self.turned_off.contains(&check) {
            return text(TURNED_OFF);
        }
        if self.not_configured.contains(&check) {
            return text("not configured");
        }

        let issues = self.issues.iter().filter(|issue| issue.check == check);
        text(issues.count().to_string())
    }

    fn queue_line(&self) -> Line {
        if self.turned_off.contains(&Check::ReviewQueue) {
            return text(TURNED_OFF);
        }
        let Some(queue) = &self.review_queue else {
            return text("none");
        };

        text(format!(
            "{} open (healthy: up to {HEALTHY_SIZE}), \
             oldest {} days (healthy: under {HEALTHY_DAYS}), backpressure {:.1}",
            queue.open, queue.oldest_days, queue.backpressure
        ))
    }

    fn shared_memory_line(&self) -> Line {
        let Some(memory) = &self.shared_memory else {
            return text("not configured");
        };
        if !memory.exists {
            return code(&memory.path).text(" does not exist");
        }

        let files = count(memory.files, "file");
        let last_change = memory.last_change.as_deref().unwrap_or("never");
        code(&memory.path).text(format!(" has {files}, last changed {last_change}"))
    }
}

/// How an issue gets mended. The easier way is listed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    Repair,
    Judgment,
}

impl Remedy {
    fn of(issue: &Issue) -> Self {
        if issue.fix.is_some() {
            Self::Repair
        } else {
            Self::Judgment
        }
    }
}

fn recommendation(check: Check, remedy: Remedy, issue_count: usize) -> Line {
    let places = count(issue_count, "place");
    match remedy {
        Remedy::Repair => text("Run ")
            .code("preflight dream --repair")
            .text(format!(" to correct links in {places} (mechanical)")),
        Remedy::Judgment => text(format!("{}: {places} (needs judgment)", advice(check))),
    }
}

fn advice(check: Check) -> &'static str {
    match check {
        Check::Trifecta => "Give each workflow skill an instruction or a prompt of its name",
        Check::Unreadable => "Mend what cannot be read",
        Check::FrontMatter => "Correct or complete the front matter",
        Check::RejectedField => "Correct the fields that a loader rejects",
        Check::BrokenReference => "Correct or remove the references that lead nowhere",
        Check::Brand => "Replace the forbidden strings",
        Check::VersionDrift => "Bring the versions in line",
        Check::ReviewQueue => "Mend the bad lines of the review queue",
        Check::DeletedFile => "Update the mentions of memory files that are gone",
        Check::Backslash => "Write links with forward slashes",
        Check::Generated => "Check that something creates the git-ignored files that are linked",
        Check::Fragment => "Point links to headings that exist",
        Check::SameScope => "Merge or narrow the skills that apply to the same files",
        Check::SkillName => "Name each skill as its folder",
        Check::EmptySkill => "Write or remove the empty skills",
    }
}

fn location(issue: &Issue) -> Line {
    match issue.line {
        Some(line) => code(format!("{}:{line}", issue.file)),
        None => code(&issue.file),
    }
}

fn description(issue: &Issue) -> Line {
    let message = prose(&issue.message);
    match &issue.fix {
        Some(fix) => message.text("; fix: ").code(fix),
        None => message,
    }
}

/// `issues` are those of one file, with the most serious first.
fn case_result(issues: &[&Issue]) -> CaseResult {
    let Some(most_serious) = issues.first() else {
        return CaseResult::Passed;
    };

    let messages: Vec<&str> = issues.iter().map(|issue| issue.message.as_str()).collect();
    CaseResult::Failure {
        kind: wire_name(&most_serious.check),
        message: messages.join("\n"),
    }
}
