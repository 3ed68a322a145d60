//! `preflight demo`: the real gate on a small repository in which two green branches clash.

use std::path::{Path, PathBuf};

use crate::blame::finding::Verdict;
use crate::cache;
use crate::error::{Error, IoContext, Result};
use crate::gate::base::Base;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::options::Options;
use crate::gate::report::TestList;
use crate::gate::{Gate, check};
use crate::git::{Git, Repo};
use crate::python::interpreter;
use crate::render::output::Output;
use crate::sys::process::Process;
use crate::sys::{console, files, unix};
use crate::text::{self, escape};

type Files = &'static [(&'static str, &'static str)];

const MAIN: Files = &[
    ("pytest.ini", "[pytest]\n"),
    ("README.md", "# Postage\n"),
    (
        "postage.py",
        "def price(grams):\n    \"\"\"In euros.\"\"\"\n    return 2 + grams // 500\n",
    ),
    (
        "tests/test_postage.py",
        "from postage import price\n\n\ndef test_heavier_costs_more():\n    assert price(2000) > price(100)\n",
    ),
];

/// Each branch with its story and its files. The first is the candidate.
const BRANCHES: [(&str, &str, Files); 3] = [
    (
        "use-cents",
        "makes price() return cents, not euros",
        &[(
            "postage.py",
            "def price(grams):\n    \"\"\"In cents.\"\"\"\n    return 200 + 100 * (grams // 500)\n",
        )],
    ),
    (
        "add-receipt",
        "prints price() on a receipt, in euros",
        &[
            (
                "receipt.py",
                "from postage import price\n\n\ndef line(grams):\n    return f\"Postage: EUR {price(grams)}\"\n",
            ),
            (
                "tests/test_receipt.py",
                "from receipt import line\n\n\ndef test_letter():\n    assert line(100) == \"Postage: EUR 2\"\n",
            ),
        ],
    ),
    (
        "fix-readme",
        "edits the README",
        &[("README.md", "# Postage\n\nWorks out what a parcel costs.\n")],
    ),
];

pub fn run(output: &Output) -> Result<()> {
    let home = cache::root()?.join(cache::DEMO);
    let _only_demo = files::Lock::try_exclusive(&home.join("lock"))?
        .ok_or_else(|| Error::new("another demo is running").hint("wait for it to end"))?;
    let (python, folder) = (python_with_pytest(&home)?, home.join("postage"));
    build_repository(&folder)?;
    console::say("Three open branches. Each merges cleanly, and each passes its tests:\n");
    BRANCHES
        .iter()
        .for_each(|(name, story, _)| console::say(format!("  {name:<12} {story}")));
    console::say(format!(
        "\n$ cd {}\n$ preflight check {} --sibling '*'",
        escape::shell(&folder.to_string_lossy()),
        BRANCHES[0].0
    ));
    let options = Options {
        sibling: vec!["*".into()],
        python: Some(python),
        no_cache: true,
        ..Options::default()
    };
    let gate = Gate::open(Repo::at(&folder)?, options)?;
    let (base, candidate) = (
        Base::resolve(gate.repo(), None, false)?,
        check::local_candidate(&gate, Some(BRANCHES[0].0), false)?,
    );
    let report = ChangeSet::prepare(&gate, base, Some(candidate), Landing::Merge)?
        .check_candidate(if output.junit.is_some() {
            TestList::Include
        } else {
            TestList::Omit
        })?
        .into_report()?;
    console::say("");
    output.deliver("demo", &report, false)?;
    if report.verdict != Verdict::CrossWaveInteraction {
        return Err(Error::new("the demo did not find its interaction")
            .hint("check PYTEST_ADDOPTS and the pytest plugins of this environment"));
    }
    console::say(
        "\nOn a real change this verdict exits 1. Run `preflight` in your own repository to try it.",
    );
    Ok(())
}

fn build_repository(folder: &Path) -> Result<()> {
    files::remove(folder)?;
    files::create_folder(folder)?;
    let git = |args: &[&str]| {
        let git = Git::at(folder)
            .env("GIT_CONFIG_GLOBAL", unix::NOWHERE)
            .config("user.name", "preflight demo")
            .config("user.email", "demo@localhost");
        git.args(args).bytes().map(drop)
    };
    let commit = |message: &str, content: Files| {
        content
            .iter()
            .try_for_each(|(path, text)| files::write(&folder.join(path), text))?;
        git(&["add", "-A"])?;
        git(&["commit", "-qm", message])
    };
    git(&["init", "-q", "-b", "main"])?;
    commit("Price a parcel", MAIN)?;
    for (name, story, content) in BRANCHES {
        git(&["checkout", "-q", "-b", name, "main"])?;
        commit(story, content)?;
    }
    git(&["checkout", "-q", "main"])
}

fn python_with_pytest(home: &Path) -> Result<PathBuf> {
    let has_pytest = |python: &Path| {
        Process::untrusted(python)
            .args(["-c", "import pytest; assert pytest.version_tuple >= (7,)"])
            .output()
            .is_ok_and(|done| done.status.success())
    };
    let here = std::env::current_dir().at("read", Path::new("."))?;
    let missing =
        || Error::new("the demo needs Python 3.9 or later, and found none").hint("install python3");
    let usual = interpreter::choose(None, None, &[here], "")?
        .ok_or_else(missing)?
        .path;
    let (venv, private) = (home.join("venv"), home.join("venv/bin/python"));
    if let Some(ready) = [&usual, &private]
        .into_iter()
        .find(|python| has_pytest(python))
    {
        return Ok(ready.clone());
    }
    console::say(format!(
        "Installing pytest for the demo, in {}\n",
        venv.display()
    ));
    let steps = [
        Process::untrusted(&usual)
            .args(["-m", "venv", "--clear"])
            .arg(&venv),
        Process::untrusted(&private).args(["-m", "pip", "install", "-q", "pytest"]),
    ];
    for step in steps {
        let done = step.output()?;
        if !done.status.success() {
            let said = text::last_lines(
                &String::from_utf8_lossy(&[done.stdout, done.stderr].concat()),
                8,
            );
            return Err(
                Error::new(format!("cannot install pytest for the demo:\n{said}"))
                    .hint("activate an environment that has pytest, and try again"),
            );
        }
    }
    Ok(private)
}
