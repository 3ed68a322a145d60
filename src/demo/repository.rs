//! The demo's repository: a tiny Python project with three open branches.

use std::path::Path;

use crate::error::Result;
use crate::git::Git;
use crate::sys::{files, unix};

/// A branch with one commit.
pub struct Branch {
    pub name: &'static str,
    /// What the commit does. It is also the commit's message.
    pub summary: &'static str,
    files: &'static [File],
}

struct File {
    path: &'static str,
    text: &'static str,
}

/// The branch that the demo checks.
pub const CANDIDATE: &str = "use-cents";

/// They override the user's own, which might lack a name, or ask for a signature or a hook.
const SETTINGS: [(&str, &str); 5] = [
    ("user.name", "preflight demo"),
    ("user.email", "demo@localhost"),
    ("commit.gpgSign", "false"),
    ("merge.verifySignatures", "false"),
    ("core.hooksPath", unix::NOWHERE),
];

const MAIN: Branch = Branch {
    name: "main",
    summary: "Price a parcel",
    files: &[
        File {
            path: "pytest.ini",
            text: "[pytest]\n",
        },
        File {
            path: "README.md",
            text: "# Postage\n",
        },
        File {
            path: "postage.py",
            text: PRICE_IN_EUROS,
        },
        File {
            path: "tests/test_postage.py",
            text: PRICE_TEST,
        },
    ],
};

pub const OPEN_BRANCHES: [Branch; 3] = [
    Branch {
        name: CANDIDATE,
        summary: "makes price() return cents, not euros",
        files: &[File {
            path: "postage.py",
            text: PRICE_IN_CENTS,
        }],
    },
    Branch {
        name: "add-receipt",
        summary: "tests that a receipt shows price() in euros",
        files: &[
            File {
                path: "CHANGES.md",
                text: "Receipts are in euros.\n",
            },
            File {
                path: "tests/test_receipt.py",
                text: RECEIPT_TEST,
            },
        ],
    },
    Branch {
        name: "fix-readme",
        summary: "edits the README",
        files: &[File {
            path: "README.md",
            text: "# Postage\n\nWorks out what a parcel costs.\n",
        }],
    },
];

const PRICE_IN_EUROS: &str = r#"def price(grams):
    """In euros."""
    steps = grams // 500
    return 2 + steps
"#;

const PRICE_IN_CENTS: &str = r#"def price(grams):
    """In cents."""
    steps = grams // 500
    return 200 + 100 * steps
"#;

const PRICE_TEST: &str = r"from postage import price


def test_heavier_costs_more():
    assert price(2000) > price(100)
";

const RECEIPT_TEST: &str = r#"from postage import price

def test_letter():
    assert f"EUR {price(100)}" == "EUR 2"
"#;

/// Makes the repository in `folder`, in place of whatever an earlier demo left there.
pub fn create(folder: &Path) -> Result<()> {
    files::remove(folder)?;
    files::create_folder(folder)?;

    git(folder, &["init", "-q", "-b", MAIN.name])?;
    for (key, value) in SETTINGS {
        git(folder, &["config", key, value])?;
    }
    commit(folder, &MAIN)?;

    for branch in &OPEN_BRANCHES {
        git(folder, &["checkout", "-q", "-b", branch.name, MAIN.name])?;
        commit(folder, branch)?;
    }

    git(folder, &["checkout", "-q", MAIN.name])
}

fn commit(folder: &Path, branch: &Branch) -> Result<()> {
    for file in branch.files {
        files::write(&folder.join(file.path), file.text)?;
    }

    git(folder, &["add", "-A"])?;
    git(folder, &["commit", "-qm", branch.summary])
}

/// Runs git without the user's settings, such as their templates and the files that they ignore.
fn git(folder: &Path, args: &[&str]) -> Result<()> {
    Git::at(folder)
        .env("GIT_CONFIG_GLOBAL", unix::NOWHERE)
        .args(args)
        .bytes()?;
    Ok(())
}
