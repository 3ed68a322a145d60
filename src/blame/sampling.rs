//! Finds out whether a change has made a steady test unsteady, by counting its failures with and
//! without the change.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::change::Combination;
use super::finding::{FailureCount, Finding, Remark};
use super::investigation::Investigation;
use super::lab::Purpose;
use super::odds;
use super::restart::Step;
use super::run::Run;
use super::search::minimal_cause;
use super::suspect::Suspect;

/// Luck must accuse a change less than once in 100 times. The counts are looked at after every
/// run, which gives luck many tries, so each look asks for more.
const ODDS_TO_ACCUSE: f64 = 0.004;
/// A failure keeps coming back if it does so this often. Fewer are blips.
const RETURNS: usize = 3;
/// The passes in a row after which a failure that has not come back is given up on.
const PATIENCE: usize = 5;
/// The same once it has come back.
const PATIENCE_AFTER_A_RETURN: usize = 7;
const MOST_RUNS: usize = 40;
/// Each tree may take this long, or as long as one full run if that is more.
const LEAST_TIME: Duration = Duration::from_secs(60);

pub enum Outcome {
    Blamed(Box<Finding>),
    /// The counts accuse nobody.
    Unsettled {
        red: FailureCount,
        control: FailureCount,
    },
}

/// The run that is repeated.
#[derive(Clone, Copy)]
enum Setting {
    Alone,
    InContext,
}

#[derive(Default)]
struct Samples {
    count: FailureCount,
    passes_in_a_row: usize,
    last_failure: Option<Arc<Run>>,
    last_other: Option<Arc<Run>>,
}

pub fn place_blame(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Outcome> {
    let everyone = investigation.red.combination;
    let mut sampler = Sampler {
        time_limit: investigation.red.run.duration.max(LEAST_TIME),
        investigation,
        suspect,
        setting: Setting::Alone,
        time_spent: HashMap::new(),
    };

    let mut red = sampler.wait_for_returns(everyone)?;
    if red.count.failures < RETURNS {
        sampler.setting = Setting::InContext;
        let in_context = sampler.wait_for_returns(everyone)?;
        if in_context.count.failures >= red.count.failures && in_context.count.runs > 0 {
            red = in_context;
        }
    }

    let mut control = Samples::default();
    if red.count.failures >= RETURNS && sampler.differs(&mut red, &mut control)? {
        let finding = sampler.accuse(&red, &control)?;
        return Ok(Outcome::Blamed(Box::new(finding)));
    }

    Ok(Outcome::Unsettled {
        red: red.count,
        control: control.count,
    })
}

struct Sampler<'s, 'a> {
    investigation: &'s mut Investigation<'a>,
    suspect: &'s Suspect,
    setting: Setting,
    time_limit: Duration,
    time_spent: HashMap<Combination, Duration>,
}

impl Sampler<'_, '_> {
    /// Adds one run to the samples. Gives `false` if there is no time left for it.
    fn take(&mut self, combination: &Combination, samples: &mut Samples) -> Step<bool> {
        let red = self.investigation.red;
        let spent = self.time_spent.entry(combination.clone()).or_default();
        let last = samples
            .last_other
            .as_ref()
            .or(samples.last_failure.as_ref());
        let expected = last.map(|run| run.duration).unwrap_or_default();
        if samples.count.runs == MOST_RUNS || *spent + expected > self.time_limit {
            return Ok(false);
        }

        // The first attempts were made on the way here, and count like any other.
        let experiments = &mut self.investigation.experiments;
        let number = samples.count.runs;
        let run = match self.setting {
            Setting::Alone => {
                experiments
                    .alone(combination, Purpose::Search.attempt(number))?
                    .0
            }
            Setting::InContext => {
                let attempt = Purpose::Reproduce.attempt(number);
                experiments.in_order_of(red.combination, combination, self.suspect, attempt)?
            }
        };
        *spent += run.duration;

        samples.count.runs += 1;
        if self.suspect.fails_in(&run) {
            samples.count.failures += 1;
            samples.passes_in_a_row = 0;
            samples.last_failure = Some(run);
        } else {
            samples.passes_in_a_row += 1;
            samples.last_other = Some(run);
        }
        Ok(true)
    }

    fn wait_for_returns(&mut self, combination: &Combination) -> Step<Samples> {
        let mut samples = Samples::default();

        while samples.count.failures < RETURNS {
            let patience = match samples.count.failures {
                0 => PATIENCE,
                _ => PATIENCE_AFTER_A_RETURN,
            };
            if samples.passes_in_a_row == patience || !self.take(combination, &mut samples)? {
                break;
            }
        }

        Ok(samples)
    }

    /// Samples the red tree and its control in turn, until the difference is clear or clearly small.
    fn differs(&mut self, red: &mut Samples, control: &mut Samples) -> Step<bool> {
        let everyone = self.investigation.red.combination;
        let without = self.investigation.main_control()?;

        while odds::of_luck(red.count, control.count) >= ODDS_TO_ACCUSE {
            let is_unsteady_anyway =
                control.count.failures >= 2 && control.count.failures * 3 > red.count.failures;
            let has_sample = if is_unsteady_anyway {
                false
            } else if control.count.runs < red.count.runs {
                self.take(&without, control)?
            } else {
                self.take(everyone, red)? || self.take(&without, control)?
            };

            if !has_sample {
                let has_passed = control.last_other.as_ref();
                if control.count.failures > 0
                    && has_passed.is_some_and(|run| self.suspect.passes_in(run))
                {
                    self.investigation
                        .remember_unsteady(self.suspect, &without)?;
                }
                return Ok(false);
            }
        }

        Ok(true)
    }

    /// Samples a combination until it fails about as often as the red tree, or clearly less often.
    fn fails_as_often(
        &mut self,
        combination: &Combination,
        red: FailureCount,
        control: FailureCount,
    ) -> Step<bool> {
        let mut samples = Samples::default();
        let failures_needed = control.failures + 1;

        while samples.count.failures < failures_needed
            && odds::of_luck(red, samples.count) >= ODDS_TO_ACCUSE
            && self.take(combination, &mut samples)?
        {}

        // The same runs are free the next time.
        self.time_spent.remove(combination);
        Ok(samples.count.failures >= failures_needed)
    }

    fn accuse(&mut self, red: &Samples, control: &Samples) -> Step<Finding> {
        let everyone = self.investigation.red.combination;
        let hunch = self.investigation.hunch()?;
        let without = self.investigation.main_control()?;
        self.time_spent.clear();

        let culprits = minimal_cause(everyone, hunch.as_ref(), |part| {
            if part == everyone || without.contains_all(part) {
                return Ok(part == everyone);
            }
            self.fails_as_often(part, red.count, control.count)
        })?;

        let mut evidence = Vec::new();
        if let Some(run) = &control.last_other {
            evidence.push(self.investigation.observe(self.suspect, &without, run)?);
        }

        let red_run = self.investigation.red.run;
        let mut finding = self
            .investigation
            .finding(self.suspect, culprits, red_run, evidence);
        finding.remarks.push(Remark::Sampled {
            red: red.count,
            control: control.count,
        });
        Ok(finding)
    }
}
