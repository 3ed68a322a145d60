//! Where the metric and the guard run.

use serde::{Deserialize, Serialize};

use crate::environment::PreparedTree;
use crate::error::{Error, Result};
use crate::policy;
use crate::render::wire_name;
use crate::sys::process::{Process, find_program};
use crate::sys::unix;

const DEFAULT_IMAGE: &str = "python:3-slim";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Compute {
    Local,
    Docker,
    Colab,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Hardware {
    H100,
    L4,
    T4,
    A100,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Local,
    Docker { image: String },
    Colab { command: String, hardware: Hardware },
}

/// Refuses a command line whose program is not there. `key` is the setting that names it.
pub fn require_program(command: &str, key: &str) -> Result<()> {
    let words = shlex::split(command).unwrap_or_default();
    match words.iter().find(|word| !word.contains('=')) {
        // A relative path is one in the scratch tree, and the shell expands the rest.
        Some(program)
            if find_program(program).is_some()
                || program.contains(['$', '~'])
                || (program.contains('/') && !program.starts_with('/')) =>
        {
            Ok(())
        }
        program => Err(Error::new(format!(
            "the command `{}` is not on PATH",
            program.map_or(command, String::as_str)
        ))
        .hint(format!("install it, or {key}"))),
    }
}

impl Place {
    pub fn choose(
        compute: Compute,
        hardware: Option<Hardware>,
        policy: &policy::Research,
    ) -> Result<Self> {
        match compute {
            Compute::Local => Ok(Self::Local),
            Compute::Docker => {
                require_program("docker", "use --compute=local").map(|()| Self::Docker {
                    image: policy.image.clone().unwrap_or_else(|| DEFAULT_IMAGE.into()),
                })
            }
            Compute::Colab => {
                let unset = || {
                    Error::new("Colab needs a command to reach it with")
                        .hint("set `research.colab` in .preflight.yml, or use --compute=local")
                };
                let command = policy.colab.clone().ok_or_else(unset)?;
                require_program(&command, "correct `research.colab`").map(|()| Self::Colab {
                    command,
                    hardware: hardware.unwrap_or(Hardware::T4),
                })
            }
        }
    }

    pub fn default_timeout(&self) -> u64 {
        if matches!(self, Self::Colab { .. }) {
            300
        } else {
            120
        }
    }

    /// `container` names the container, so that it can be removed after a time-out.
    pub fn process(&self, stage: &PreparedTree, script: &str, container: &str) -> Process {
        match self {
            Self::Local => stage.shell(script),
            Self::Docker { image } => {
                let variables = [
                    "PYTHONDONTWRITEBYTECODE=1",
                    "PYTHONPATH=/work/src:/work",
                    "COVERAGE_FILE=/tmp/.coverage",
                    "PYTEST_ADDOPTS=-o cache_dir=/tmp/pytest",
                ];
                let run = [
                    "run",
                    "--rm",
                    "--init",
                    "--name",
                    container,
                    "--network",
                    "none",
                    "--tmpfs",
                    "/tmp",
                    "-w",
                    "/work",
                    "-v",
                    &format!("{}:/work:ro", stage.tree.display()),
                ];
                stage
                    .command("docker")
                    .args(run)
                    .args(variables.iter().flat_map(|variable| ["-e", variable]))
                    .args([image, "sh", "-c", script])
            }
            Self::Colab { command, hardware } => stage.command(unix::SHELL).args([
                "-c",
                &format!("{command} \"$@\""),
                "colab",
                &wire_name(hardware),
                script,
            ]),
        }
    }

    /// Killing docker's client does not end its container.
    pub fn clean_up(&self, container: &str) {
        if matches!(self, Self::Docker { .. }) {
            let _ = Process::new("docker")
                .args(["rm", "-f", container])
                .detach();
        }
    }
}
