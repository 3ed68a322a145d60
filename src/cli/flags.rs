//! The groups of flags that several commands share, and the plain values that they stand for.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use crate::commands::GateRequest;
use crate::gate::options::Options;
use crate::policy::Source;
use crate::publish::Channel;
use crate::render::output::Output;
use crate::render::workflow;

// The structs have no doc comments, because clap would show one as the summary of the command.

#[derive(clap::Args)]
pub struct GateArgs {
    #[command(flatten)]
    options: OptionsArgs,
    /// Put the verdict on GitHub: a list such as status,comment [default: status for ci, else none]
    #[arg(
        long,
        value_name = "CHANNELS",
        value_delimiter = ',',
        ignore_case = true
    )]
    pub publish: Vec<ChannelArg>,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl GateArgs {
    pub fn to_request(&self) -> GateRequest {
        GateRequest {
            options: self.options.to_options(),
            channels: to_channels(&self.publish),
            output: self.output.to_output(),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ChannelArg {
    Status,
    Check,
    Comment,
    None,
}

/// `none` anywhere in the list turns publishing off.
pub fn to_channels(args: &[ChannelArg]) -> Vec<Channel> {
    let mut channels = Vec::new();

    for arg in args {
        match arg {
            ChannelArg::Status => channels.push(Channel::Status),
            ChannelArg::Check => channels.push(Channel::Check),
            ChannelArg::Comment => channels.push(Channel::Comment),
            ChannelArg::None => return Vec::new(),
        }
    }

    channels
}

#[derive(clap::Args)]
pub struct OptionsArgs {
    /// The branch to merge into [default: the remote's default branch, else main or master]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A sibling: a branch, a revision, a glob of branches or '#N'. Replaces discovery
    #[arg(long, value_name = "REF_OR_GLOB")]
    sibling: Vec<String>,
    /// Where to find siblings [default: auto]
    #[arg(long, value_name = "SOURCE", ignore_case = true)]
    siblings: Option<Source>,
    /// Block on everything but debt
    #[arg(long)]
    strict: bool,
    /// The project's interpreter
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    /// Test runs at once [default: 1]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The limit for each test run [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU64>,
    /// The time for runs that a verdict can do without [default: 600 for ci, else unlimited]
    #[arg(long, value_name = "SECONDS")]
    budget: Option<u64>,
    /// The seed for hashing, shuffling and generated examples [default: follows from the base]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Stop at the first tree that blocks
    #[arg(long)]
    fail_fast: bool,
    /// Fetch nothing and call no API; use what was last seen
    #[arg(long)]
    offline: bool,
    /// Use no result of an earlier run
    #[arg(long)]
    no_cache: bool,
    /// Keep the failing tree, and say where it is
    #[arg(long)]
    keep: bool,
    /// Use this policy, not the base's .preflight.yml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Passed on to pytest
    #[arg(last = true, value_name = "PYTEST_ARGS")]
    pytest_args: Vec<String>,
}

impl OptionsArgs {
    pub fn to_options(&self) -> Options {
        Options {
            base: self.base.clone(),
            sibling: self.sibling.clone(),
            siblings: self.siblings,
            strict: self.strict,
            python: self.python.clone(),
            jobs: self.jobs,
            timeout: self.timeout,
            seed: self.seed,
            budget: self.budget,
            default_budget: None,
            fail_fast: self.fail_fast,
            offline: self.offline,
            no_cache: self.no_cache,
            keep: self.keep,
            config: self.config.clone(),
            pytest_args: self.pytest_args.clone(),
            dirty: false,
            in_hook: false,
            judges_every_pull: false,
            explain: None,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct OutputArgs {
    /// Print one JSON document on stdout, and nothing else
    #[arg(long)]
    pub json: bool,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a markdown summary
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Where a workflow step saves its reports. No flag sets it.
    #[arg(skip)]
    step_folder: Option<PathBuf>,
}

impl OutputArgs {
    /// Makes the command save its JSON and JUnit reports, and set the outputs of the step.
    pub fn for_workflow_step(&mut self) {
        if self.step_folder.is_none() {
            self.step_folder = Some(workflow::report_folder());
        }
    }

    pub fn to_output(&self) -> Output {
        let mut output = Output {
            json: self.json,
            junit: self.junit.clone(),
            summary: self.summary.clone(),
            step_report: None,
        };

        if let Some(folder) = &self.step_folder {
            output.step_report = Some(folder.join("report.json"));
            if output.junit.is_none() {
                output.junit = Some(folder.join("junit.xml"));
            }
        }

        output
    }
}
