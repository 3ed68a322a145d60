//! `--plan`: the full runs that a command needs if every one of them is green.

use serde::Serialize;

use super::change_set::{CANDIDATE, ChangeSet};
use super::report::{Named, SCHEMA_VERSION};
use super::shard::Shard;
use super::wave_report::WaveReport;
use super::{fit, placement};
use crate::blame::memory::Memory;
use crate::blame::{ChangeId, Combination, batch, check};
use crate::error::Result;
use crate::lab::ScratchLab;
use crate::policy::Policy;
use crate::render::output::Presentable;
use crate::render::{Block, Case, Document, Line, Tone, code, prose, text};
use crate::text::{count, some_of};

const CHANGES_NAMED: usize = 6;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PlanReport {
    schema_version: u32,
    base: Named,
    plan: Plan,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Plan {
    /// The trees that would be run.
    full: usize,
    /// The trees whose run is in the cache.
    cached: usize,
    /// How long the runs would take, if the suite has been timed.
    seconds: Option<u64>,
    trees: Vec<Tree>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Tree {
    changes: Vec<String>,
    cached: bool,
}

impl<'a> ChangeSet<'a> {
    pub fn plan_check(&mut self) -> Result<PlanReport> {
        let Some(solo) = self.composer.solo(CANDIDATE)?.clean() else {
            return Ok(self.plan_report(Plan::default()));
        };

        let policy = self
            .policy_source
            .for_candidate(&self.gate.store, &solo)?
            .policy;
        let mut lab = self.open_lab(&policy, Some(CANDIDATE))?;
        let combinations = self.forecast_check(&mut lab, CANDIDATE, &policy)?;
        self.plan(&mut lab, &combinations)
    }

    pub fn plan_wave(&mut self, each: Option<Shard>) -> Result<PlanReport> {
        let policy = self.policy_source.policy()?;
        let mut report = WaveReport::default();
        let members = self.enter_changes(&mut report)?;
        if members.is_base() {
            return Ok(self.plan_report(Plan::default()));
        }

        let mut lab = self.open_lab(&policy, None)?;
        let members = fit::narrow_wave(self, &mut lab, &members, &mut report)?;
        let mut combinations =
            batch::forecast(&mut lab, &self.batch_question(&members, &[], &policy))?;

        for change in each.map(|shard| self.in_shard(shard)).unwrap_or_default() {
            if members.contains(change) {
                combinations.extend(self.forecast_check(&mut lab, change, &policy)?);
            }
        }
        self.plan(&mut lab, &combinations)
    }

    fn forecast_check(
        &mut self,
        lab: &mut ScratchLab<'a>,
        candidate: ChangeId,
        policy: &Policy,
    ) -> Result<Vec<Combination>> {
        let solo = lab.commit(&Combination::only(candidate))?;
        let mut placements = placement::place_siblings(self, candidate, &solo)?;
        let mut question = self.question(candidate, policy, &placements)?;
        fit::narrow_check(self, lab, &mut question, &mut placements)?;

        check::forecast(lab, &question)
    }

    fn plan(&self, lab: &mut ScratchLab<'a>, combinations: &[Combination]) -> Result<PlanReport> {
        let mut plan = Plan::default();
        let mut listed = Vec::new();

        for combination in combinations {
            let tree = lab.commit(combination)?.tree;
            if listed.contains(&tree) {
                continue;
            }
            listed.push(tree);

            let cached = lab.is_cached(combination)?;
            plan.cached += usize::from(cached);
            plan.full += usize::from(!cached);
            plan.trees.push(Tree {
                changes: self.names(combination, None),
                cached,
            });
        }

        let seconds_of_all =
            |one: std::time::Duration| (one.as_secs_f64() * plan.full as f64).ceil() as u64;
        plan.seconds = lab.suite_time().map(seconds_of_all);
        Ok(self.plan_report(plan))
    }

    fn plan_report(&self, plan: Plan) -> PlanReport {
        PlanReport {
            schema_version: SCHEMA_VERSION,
            base: self.named_base(),
            plan,
        }
    }
}

impl PlanReport {
    fn row(&self, tree: &Tree) -> Vec<Line> {
        let mut name = code(&self.base.name);
        if !tree.changes.is_empty() {
            name = name.text(format!(" + {}", some_of(&tree.changes, CHANGES_NAMED)));
        }

        vec![name, text(if tree.cached { "cached" } else { "to run" })]
    }
}

impl Presentable for PlanReport {
    fn document(&self) -> Document {
        let plan = &self.plan;
        let time = match plan.seconds {
            _ if plan.full == 0 => String::new(),
            Some(seconds) => format!(", about {seconds} s"),
            None => " (the suite has not been timed yet)".to_owned(),
        };
        let headline = format!(
            "Plan: {}{time}, and {} from the cache",
            count(plan.full, "full run"),
            plan.cached
        );

        let mut document = Document::default();
        document.push(Block::Headline(Tone::Good, text(headline)));
        if !plan.trees.is_empty() {
            document.push(Block::Table {
                header: vec!["Tree", "Run"],
                rows: plan.trees.iter().map(|tree| self.row(tree)).collect(),
            });
        }
        document.push(Block::Paragraph(prose(
            "No test was run. A failure would add the runs that place its blame.",
        )));

        document
    }

    fn cases(&self) -> Vec<Case> {
        Vec::new()
    }
}
