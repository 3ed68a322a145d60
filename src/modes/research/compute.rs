//! Where the metric and the guard run: on this machine, in a container, or on Colab.

use serde::{Deserialize, Serialize};

use crate::environment::PreparedTree;
use crate::error::{Error, Result};
use crate::policy;
use crate::sys::process::{Process, find_program};
use crate::sys::unix;

const DEFAULT_IMAGE: &str = "python:3-slim";
const DEFAULT_TIMEOUT: u64 = 120;
const COLAB_TIMEOUT: u64 = 300;

/// The tree is mounted read-only, so whatever Python would write beside it goes to /tmp.
const CONTAINER_VARIABLES: [&str; 4] = [
    "PYTHONDONTWRITEBYTECODE=1",
    "PYTHONPATH=/work/src:/work",
    "COVERAGE_FILE=/tmp/.coverage",
    "PYTEST_ADDOPTS=-o cache_dir=/tmp/pytest",
];

/// The kind of backend that a flag or a program asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compute {
    Local,
    Docker,
    Colab,
}

impl Compute {
    pub const ALL: [Self; 3] = [Self::Local, Self::Docker, Self::Colab];

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Docker => "docker",
            Self::Colab => "colab",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|compute| compute.name().eq_ignore_ascii_case(name))
    }
}

/// The accelerators that Colab offers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Hardware {
    H100,
    L4,
    T4,
    A100,
}

impl Hardware {
    pub const ALL: [Self; 4] = [Self::H100, Self::L4, Self::T4, Self::A100];

    pub fn name(self) -> &'static str {
        match self {
            Self::H100 => "H100",
            Self::L4 => "L4",
            Self::T4 => "T4",
            Self::A100 => "A100",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|hardware| hardware.name().eq_ignore_ascii_case(name))
    }
}

/// A kind of compute, with all that is needed to start a command on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Local,
    Docker { image: String },
    Colab { command: String, hardware: Hardware },
}

impl Backend {
    /// Fails if the command that reaches the backend is not there.
    pub fn choose(
        compute: Compute,
        hardware: Option<Hardware>,
        policy: &policy::Research,
    ) -> Result<Self> {
        match compute {
            Compute::Local => Ok(Self::Local),
            Compute::Docker => {
                require_installed("docker", "use --compute=local")?;

                let image = policy.image.as_deref().unwrap_or(DEFAULT_IMAGE);
                Ok(Self::Docker {
                    image: image.to_owned(),
                })
            }
            Compute::Colab => {
                let Some(command) = &policy.colab else {
                    return Err(Error::new("Colab needs a command to reach it with")
                        .hint("set `research.colab` in .preflight.yml, or use --compute=local"));
                };
                require_installed(command, "correct `research.colab`")?;

                Ok(Self::Colab {
                    command: command.clone(),
                    hardware: hardware.unwrap_or(Hardware::T4),
                })
            }
        }
    }

    /// In seconds.
    pub fn default_timeout(&self) -> u64 {
        match self {
            Self::Local | Self::Docker { .. } => DEFAULT_TIMEOUT,
            Self::Colab { .. } => COLAB_TIMEOUT,
        }
    }

    /// The process that runs `script` on this backend. Docker names its container `container`.
    pub fn process(&self, prepared: &PreparedTree, script: &str, container: &str) -> Process {
        match self {
            Self::Local => prepared.shell(script),
            Self::Docker { image } => docker_run(prepared, image, script, container),
            Self::Colab { command, hardware } => {
                // The shell takes the first word after the command line for `$0`.
                prepared
                    .command(unix::SHELL)
                    .args(["-c", &format!("{command} \"$@\"")])
                    .args(["colab", hardware.name(), script])
            }
        }
    }

    /// Ends what a killed command left running. Killing docker's client does not end its container.
    pub fn clean_up(&self, container: &str) {
        if !matches!(self, Self::Docker { .. }) {
            return;
        }

        let removal = Process::new("docker").args(["rm", "-f", container]);
        if let Err(error) = removal.detach() {
            log::debug!("research: cannot remove the container {container}: {error}");
        }
    }
}

fn docker_run(prepared: &PreparedTree, image: &str, script: &str, container: &str) -> Process {
    let mount = format!("{}:/work:ro", prepared.tree.display());
    let mut docker = prepared
        .command("docker")
        .args(["run", "--rm", "--init", "--name", container])
        .args(["--network", "none", "--tmpfs", "/tmp"])
        .args(["-w", "/work", "-v", &mount]);

    for variable in CONTAINER_VARIABLES {
        docker = docker.args(["-e", variable]);
    }
    docker.args([image, "sh", "-c", script])
}

/// Refuses a command line whose executable is not there. `alternative` says what the user can do
/// in place of installing it.
pub fn require_installed(command: &str, alternative: &str) -> Result<()> {
    let words = shlex::split(command).unwrap_or_default();
    let executable = words.iter().find(|word| !word.contains('='));
    if executable.is_some_and(|name| may_be_installed(name)) {
        return Ok(());
    }

    let name = executable.map_or(command, String::as_str);
    Err(Error::new(format!("the command `{name}` is not on PATH"))
        .hint(format!("install it, or {alternative}")))
}

/// Some names cannot be looked up yet, and get the benefit of the doubt.
fn may_be_installed(executable: &str) -> bool {
    let is_expanded_by_shell = executable.contains(['$', '~']);
    let is_in_scratch_tree = executable.contains('/') && !executable.starts_with('/');
    is_expanded_by_shell || is_in_scratch_tree || find_program(executable).is_some()
}
