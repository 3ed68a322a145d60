//! A small lending library in Python, and changes to it.

use super::{Files, Folder, Ran};

pub const FINE: &str = "tests/test_loans.py::test_fine";
pub const DUE: &str = "tests/test_loans.py::test_due";
pub const NOTICE: &str = "tests/test_notice.py::test_notice";

pub const BREAK_FINE: (&str, &str) = ("lending/fines.py", "PER_DAY = 3\n");
pub const BREAK_DUE: (&str, &str) = ("lending/loans.py", "DAYS = 0\n");
/// Each of these two is green alone.
pub const LONGER_LOANS: (&str, &str) = ("lending/loans.py", "DAYS = 21\n");
pub const ADD_NOTICE: (&str, &str) = (
    "tests/test_notice.py",
    "from lending import loans\n\n\ndef test_notice():\n    assert f'{loans.DAYS} days' == '14 days'\n",
);
pub const HARMLESS: (&str, &str) = ("docs.txt", "How to borrow.\n");

pub const TESTS: &str = "from lending import fines, loans\n\n\ndef test_due():\n    assert loans.DAYS > 0\n\n\ndef test_fine():\n    assert fines.PER_DAY == 2\n";

pub fn library(extra: Files) -> Folder {
    fill(Folder::new().init(), extra)
}

pub fn fill(repo: Folder, extra: Files) -> Folder {
    let counter = format!(
        "def pytest_sessionstart():\n    with open({:?}, 'a') as file:\n        file.write('x')\n",
        repo.outside("starts")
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
        let count = std::fs::read(self.outside("starts")).map_or(0, |marks| marks.len());
        std::fs::write(self.outside("starts"), "").unwrap();
        count
    }

    pub fn with_plugins(&self) -> Self {
        self.without("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    }
}
