//! Provides the demo with a Python that has pytest.

use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::python::interpreter;
use crate::sys::console;
use crate::sys::process::Process;
use crate::text;

/// The user's interpreter if it has pytest. Otherwise it is that of a virtual environment at
/// `venv`, which is made on first use.
pub fn with_pytest(venv: &Path) -> Result<PathBuf> {
    let current_folder = std::env::current_dir().at("read", Path::new("."))?;
    let Some(interpreter) = interpreter::discover(&[current_folder], "") else {
        let error = Error::new("the demo needs Python 3.9 or later, and found none");
        return Err(error.hint("install python3"));
    };
    if has_pytest(&interpreter.path) {
        return Ok(interpreter.path);
    }

    let venv_python = venv.join("bin/python");
    if has_pytest(&venv_python) {
        return Ok(venv_python);
    }

    console::say(format!(
        "Installing pytest for the demo, in {}\n",
        venv.display()
    ));

    let create_venv = Process::untrusted(&interpreter.path)
        .args(["-m", "venv", "--clear"])
        .arg(venv);
    run_install_step(create_venv)?;

    let install = Process::untrusted(&venv_python).args(["-m", "pip", "install", "-q", "pytest"]);
    run_install_step(install)?;

    Ok(venv_python)
}

fn has_pytest(python: &Path) -> bool {
    Process::untrusted(python)
        .args(["-c", "import pytest; assert pytest.version_tuple >= (7,)"])
        .output()
        .is_ok_and(|output| output.status.success())
}

fn run_install_step(step: Process) -> Result<()> {
    let output = step.output()?;
    if output.status.success() {
        return Ok(());
    }

    let printed = [output.stdout, output.stderr].concat();
    let last_lines = text::last_lines(&String::from_utf8_lossy(&printed), 8);
    let error = Error::new(format!("cannot install pytest for the demo:\n{last_lines}"));
    Err(error.hint("activate an environment that has pytest, and try again"))
}
