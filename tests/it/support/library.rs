//! A small lending library in Python, and changes to it.

use std::fs;

use super::folder::{Files, Folder};
use super::ran::Ran;

/// The class of a change's own bug.
pub const OWN: &str = "pure_warrior_bug";

pub const FINE: &str = "tests/test_loans.py::test_fine";
pub const DUE: &str = "tests/test_loans.py::test_due";
pub const NOTICE: &str = "tests/test_notice.py::test_notice";

pub const BREAK_FINE: (&str, &str) = ("lending/fines.py", "PER_DAY = 3\n");
pub const BREAK_DUE: (&str, &str) = ("lending/loans.py", "DAYS = 0\n");

// Each of these two passes alone, and together they fail `NOTICE`.
pub const LONGER_LOANS: (&str, &str) = ("lending/loans.py", "DAYS = 21\n");
pub const ADD_NOTICE: (&str, &str) = (
    "tests/test_notice.py",
    "from lending import loans\n\n\ndef test_notice():\n    assert f'{loans.DAYS} days' == '14 days'\n",
);

pub const HARMLESS: (&str, &str) = ("docs.txt", "How to borrow.\n");

pub const TESTS: &str = "\
from lending import fines, loans


def test_due():
    assert loans.DAYS > 0


def test_fine():
    assert fines.PER_DAY == 2
";

/// A new repository whose first commit holds the library and the extra files.
pub fn library(extra: Files) -> Folder {
    fill(Folder::new().init(), extra)
}

/// Commits the library and the extra files to a repository that exists already.
pub fn fill(repo: Folder, extra: Files) -> Folder {
    // Each start of pytest adds one character to a file, for `starts` to count.
    let marks = repo.outside("starts");
    let counter = format!(
        "\
def pytest_sessionstart():
    with open({marks:?}, 'a') as file:
        file.write('x')
"
    );

    repo.write(&[
        ("pytest.ini", "[pytest]\nfilterwarnings = error\n"),
        (".gitignore", "__pycache__/\n.venv/\n"),
        ("conftest.py", &counter),
        ("CHANGES", "none\n"),
        ("lending/__init__.py", ""),
        ("lending/loans.py", "DAYS = 14\n"),
        ("lending/fines.py", "PER_DAY = 2\n"),
        ("tests/test_loans.py", TESTS),
    ]);
    repo.commit(extra);

    repo
}

/// The library with one change, on the branch `mine`.
pub fn with_change(base: Files, change: Files) -> Folder {
    let repo = library(base);
    repo.branch("mine", change);
    repo
}

impl Folder {
    /// Checks the branch `mine`.
    pub fn check(&self, extra: &[&str]) -> Ran {
        self.preflight(&[&["check", "mine", "--json"], extra].concat())
    }

    /// How often pytest has started since the last call.
    pub fn starts(&self) -> usize {
        let marks = self.outside("starts");
        if !marks.exists() {
            return 0;
        }

        let count = fs::read(&marks).unwrap().len();
        fs::write(&marks, "").unwrap();
        count
    }

    /// The same folder, in which pytest loads its installed plugins.
    pub fn with_plugins(&self) -> Self {
        self.without("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    }
}
