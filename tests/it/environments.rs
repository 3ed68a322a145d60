//! The scratch tree's code is what runs, however the project is installed.

use crate::support::library::*;
use crate::support::{Files, Folder, GONE, python};

const PROBES: &str = r#"import subprocess
import sys


def test_import():
    from stock import level

    assert level.COUNT == 1


def test_isolated_child():
    subprocess.run([sys.executable, "-I", "-c", "from stock import level; assert level.COUNT == 1"], env={}, cwd="/", check=True)


def test_script():
    subprocess.run(["stock"], cwd="/", check=True)
"#;

/// A venv at `.venv` that also sees the test Python's packages, so that nothing is downloaded.
pub fn own_venv(repo: &Folder) -> Folder {
    repo.run(python(), &["-m", "venv", "--without-pip", ".venv"])
        .exits(0);
    let site = |python: &str| {
        repo.run(
            python,
            &["-c", "import site; print(site.getsitepackages()[0])"],
        )
        .out
        .trim()
        .to_owned()
    };
    repo.write(&[(
        &format!(
            "{}/tools.pth",
            site(&format!("{}/.venv/bin/python", repo.name()))
        ),
        &site("python"),
    )]);
    repo.without("VIRTUAL_ENV")
}

pub fn installed(backend: &str, source: &str, pip: &[&str], extra: Files) -> Folder {
    let project = format!(
        "[build-system]\nrequires = []\nbuild-backend = '{backend}'\n[project]\nname = 'stock'\nversion = '1'\nscripts = {{stock = 'stock:main'}}\n[tool.setuptools.packages.find]\nwhere = ['{source}']\ninclude = ['stock*']\n"
    );
    let repo = Folder::new().init();
    repo.write(&[
        ("pyproject.toml", &project),
        ("tests/test_stock.py", PROBES),
        (".gitignore", ".venv\nbuild\n*.egg-info\n__pycache__\n"),
    ])
    .write(extra);
    repo.at(source).write(&[
        (
            "stock/__init__.py",
            "def main():\n    from stock import level\n    assert level.COUNT == 1\n",
        ),
        ("stock/level.py", "COUNT = 1\n"),
    ]);
    repo.commit(&[(
        "tests/test_other.py",
        "def test_other():\n    assert True\n",
    )]);
    let repo = own_venv(&repo);
    repo.run(
        repo.path.join(".venv/bin/python"),
        &[
            &[
                "-m",
                "pip",
                "install",
                "-q",
                "--no-index",
                "--no-build-isolation",
            ],
            pip,
        ]
        .concat(),
    )
    .exits(0);
    repo
}

#[test]
fn every_kind_of_install_is_redirected() {
    let (setuptools, editable) = ("setuptools.build_meta", &["-e", "."][..]);
    for (backend, source, pip) in [
        (setuptools, "src", editable),
        (setuptools, ".", editable),
        (setuptools, "src", &["."]),
        ("hatchling.build", "src", editable),
    ] {
        let repo = installed(backend, source, pip, &[]);
        repo.branch("mine", &[(&format!("{source}/stock/level.py"), GONE)]);
        let ids = ["test_import", "test_isolated_child", "test_script"]
            .map(|name| format!("pure_warrior_bug tests/test_stock.py::{name} mine"));
        assert_eq!(
            repo.check(&[]).failures(),
            ids,
            "{backend} {source} {pip:?}"
        );
    }
}

#[test]
fn a_linked_worktree_uses_the_main_ones_venv_and_generated_files() {
    let repo = installed("setuptools.build_meta", "src", &["-e", "."], &[]);
    repo.commit(&[
        (".gitignore", ".venv\n*.egg-info\n_version.py\n"),
        ("tests/test_version.py", "from stock import _version\n"),
    ]);
    repo.write(&[("src/stock/_version.py", "")]);
    let linked = repo.beside("linked");
    repo.git(&["worktree", "add", "-q", "-b", "mine", linked.name()]);
    linked.commit(&[HARMLESS]);
    assert_eq!(linked.check(&[]).verdict(), "green");
    linked.commit(&[("src/stock/level.py", "COUNT = 2\n")]);
    assert_eq!(linked.check(&[]).failures().len(), 3);
}

#[test]
fn code_from_the_checkout_gives_no_verdict() {
    let repo = library(&[]);
    repo.commit(&[(
        "conftest.py",
        &format!("import sys\nsys.dont_write_bytecode = True\nsys.path.insert(0, {:?})\nimport lending\n", repo.name()),
    )]);
    repo.branch("mine", &[BREAK_FINE]);
    repo.check(&[]).refuses("imported `lending` from");
}

#[test]
fn carried_files_and_named_variables_are_part_of_the_key() {
    let test = "import os\n\n\ndef test_settings():\n    assert os.environ['MODE'] == os.popen('cat .env').buffer.read().decode()\n";
    let base = [
        (".gitignore", ".env\n"),
        ("pytest.ini", ""),
        (".preflight.yml", "carry: [.env]\ncache_env: [MODE]\n"),
    ];
    let repo = with_change(&base, &[("tests/test_settings.py", test)]).with("MODE", "a");
    repo.write(&[(".env", "a")]).check(&[]).exits(0);
    repo.with("MODE", "b").check(&[]).exits(1);
    repo.write(&[(".env", "b")]).check(&[]).exits(1);
}

#[test]
fn tests_get_no_token_and_no_command_file() {
    let test = "import os\n\n\ndef test_env():\n    assert not {'GITHUB_TOKEN', 'GITHUB_ENV', 'ACTIONS_RUNTIME_TOKEN', 'COPY'} & set(os.environ)\n    assert os.environ['OTHER']\n";
    let repo = with_change(&[], &[("tests/test_env.py", test)]).with("OTHER", "x");
    let repo = [
        "GITHUB_TOKEN",
        "GITHUB_ENV",
        "ACTIONS_RUNTIME_TOKEN",
        "COPY",
    ]
    .iter()
    .fold(repo, |repo, name| repo.with(name, "not-a-real-secret"));
    assert_eq!(repo.check(&[]).verdict(), "green");
}

#[test]
fn setup_runs_once_for_each_state_of_the_dependency_files() {
    let repo = library(&[]);
    let site = "import site; print(site.getsitepackages()[0])";
    let build = format!(
        "echo x >> '{}'\npython -m venv --without-pip .venv\npython -c '{site}' > \"$(.venv/bin/python -c '{site}')/tools.pth\"\ncp requirements.txt lending/_version.py",
        repo.outside("setups").display()
    );
    repo.script("build", &build);
    let test = "def test_built():\n    from lending import _version\n    assert _version.OK\n";
    repo.commit(&[
        (".preflight.yml", "setup: ./build\n"),
        ("requirements.txt", "OK = 1\n"),
        ("tests/test_built.py", test),
    ]);
    repo.branch("mine", &[("requirements.txt", "OK = 0\n")]);
    repo.branch("other", &[HARMLESS]);
    assert_eq!(
        repo.check(&[]).failures(),
        ["pure_warrior_bug tests/test_built.py::test_built mine"]
    );
    repo.preflight(&["check", "other"]).exits(0);
    assert_eq!(repo.read("../setups"), "x\nx\n");
    repo.commit(&[(".preflight.yml", "setup: echo no network; false\n")]);
    repo.preflight(&["check", "other"]).refuses("no network");
}

#[test]
fn stale_dependencies_and_built_files_get_a_note() {
    let repo = with_change(
        &[(".gitignore", "*.mo\n"), ("lending/de.po", "a")],
        &[("lending/de.po", "b"), ("Pipfile", "")],
    );
    repo.write(&[("lending/de.mo", "built")])
        .check(&[])
        .exits(0)
        .says("environment may be stale")
        .says("`lending/de.po` in mine");
}

#[test]
fn a_bump_of_an_extensions_own_libraries_gets_a_note() {
    let repo = with_change(&[(".gitignore", "*.so\n")], &[("Cargo.lock", "bumped")]);
    repo.write(&[("lending/fast.abi3.so", "built")]);

    repo.check(&[]).exits(0).says("`Cargo.lock` in mine");
}

#[test]
fn a_project_in_a_subfolder_needs_no_configuration() {
    let repo = Folder::new().init();
    fill(repo.at("services/api"), &[]);
    repo.branch("mine", &[("services/api/lending/fines.py", BREAK_FINE.1)]);
    assert_eq!(
        repo.check(&[]).rows("failures", &["id", "file"]),
        [format!("{FINE} services/api/tests/test_loans.py")]
    );
    fill(repo.at("services/web"), &[]);
    assert_eq!(
        repo.check(&[]).rows("failures", &["id", "file"]),
        [format!(
            "services/api/{FINE} services/api/tests/test_loans.py"
        )]
    );
}

#[test]
fn what_setup_generates_from_other_sources_serves_one_tree() {
    let policy = "setup: sh generate\npytest: false\ndisciplines: [{name: fresh, run: 'grep good made && grep good tracked'}]\n";
    let base = [
        (".preflight.yml", policy),
        ("generate", "cp schema made; cp schema tracked"),
        ("schema", "good"),
        ("tracked", ""),
    ];
    let repo = with_change(&base, &[("schema", "bad")]);
    repo.preflight(&["check", "main"]).exits(0);
    assert_eq!(repo.check(&[]).failures(), ["pure_warrior_bug fresh mine"]);
}

#[test]
fn a_carried_file_that_setup_writes_anew_is_part_of_the_build() {
    let policy = "setup: cp schema made\ncarry: [made]\npytest: false\ndisciplines: [{name: fresh, run: 'grep good made'}]\n";
    let base = [
        (".preflight.yml", policy),
        (".gitignore", "made\n"),
        ("schema", "good"),
    ];
    let repo = with_change(&base, &[("schema", "bad")]);
    repo.write(&[("made", "good")]);

    assert_eq!(repo.check(&[]).failures(), ["pure_warrior_bug fresh mine"]);
}

#[test]
fn a_module_that_setup_compiles_serves_one_tree() {
    let policy = "setup: cp rate.p? rate.abi3.so\npytest: false\ndisciplines: [{name: fresh, run: 'grep good rate.abi3.so'}]\n";
    let base = [(".preflight.yml", policy), ("rate.py", "good")];
    let repo = with_change(&base, &[("rate.py", "bad")]);

    repo.preflight(&["check", "main"]).exits(0);
    assert_eq!(repo.check(&[]).failures(), ["pure_warrior_bug fresh mine"]);
}

#[test]
fn setup_runs_again_for_another_commit_of_a_submodule() {
    let policy = "setup: cp */rate.c fast.so\npytest: false\ndisciplines: [{name: fresh, run: 'grep good fast.so'}]\n";
    let repo = library(&[(".preflight.yml", policy)]);
    let vendored = repo.beside("vendored").init();
    vendored.commit(&[("rate.c", "good")]);
    repo.git(&["submodule", "add", "-q", vendored.name(), "vendored"]);
    repo.commit(&[]);
    repo.preflight(&["check", "main"]).exits(0);

    repo.git(&["checkout", "-q", "-b", "mine"]);
    repo.at("vendored").commit(&[("rate.c", "bad")]);
    repo.commit(&[]);
    assert_eq!(repo.check(&[]).failures(), ["pure_warrior_bug fresh mine"]);
}

#[test]
fn built_assets_inside_a_package_are_carried() {
    let test = "import os\n\n\ndef test_assets():\n    assert os.listdir('lending/static') == ['dist'] and not os.path.exists('lending/target')\n";
    let repo = with_change(
        &[
            (".gitignore", "dist/\ntarget/\n"),
            ("tests/test_assets.py", test),
        ],
        &[HARMLESS],
    );
    repo.write(&[
        ("lending/static/dist/app.js", ""),
        ("lending/target/CACHEDIR.TAG", ""),
    ]);
    assert_eq!(repo.check(&[]).verdict(), "green");
}

#[test]
fn a_folder_in_src_may_share_its_name_with_a_library() {
    let test = "import queue\n\nfrom packaging import version\n\nfrom src.packaging import boxes\n";
    let base = [
        ("src/queue/__init__.py", ""),
        ("src/packaging/__init__.py", ""),
        ("src/packaging/boxes.py", ""),
    ];
    let repo = with_change(&base, &[("tests/test_names.py", test)]);
    assert_eq!(repo.check(&[]).verdict(), "green");
    repo.preflight(&["check", "main"]).exits(0);
}

#[test]
fn tests_that_a_change_adds_outside_the_project_are_run() {
    let repo = Folder::new().init();
    fill(repo.at("backend"), &[]);
    repo.branch("mine", &[("e2e/test_all.py", "assert False\n")]);
    assert_eq!(
        repo.check(&[]).rows("failures", &["id"]),
        ["e2e/test_all.py"]
    );
}

#[test]
fn an_ordinary_install_gives_what_it_generated_but_not_what_git_deleted() {
    let test = "def test_generated():\n    from stock import made\n\n\ndef test_deleted():\n    from stock import old\n\n\ndef test_top_level():\n    import stockroom\n";
    let repo = installed(
        "setuptools.build_meta",
        "src",
        &["."],
        &[
            (".git/info/exclude", "made.py\n"),
            ("src/stock/made.py", ""),
            ("src/stock/old.py", ""),
            ("src/stockroom/__init__.py", ""),
        ],
    );
    repo.write(&[("src/stock/made.py", GONE)]);
    repo.commit(&[
        ("src/stock/old.py", GONE),
        ("src/stockroom/__init__.py", GONE),
    ]);
    std::fs::remove_dir_all(repo.path.join("src/stockroom")).ok();
    repo.branch("mine", &[("tests/test_new.py", test)]);

    assert_eq!(
        repo.check(&[]).rows("failures", &["id"]),
        [
            "tests/test_new.py::test_deleted",
            "tests/test_new.py::test_top_level"
        ]
    );
}

#[test]
fn an_ordinary_install_is_redirected_to_a_source_folder_of_any_name() {
    let repo = installed("setuptools.build_meta", "code/packages", &["."], &[]);
    repo.branch("mine", &[("code/packages/stock/level.py", "COUNT = 2\n")]);

    assert_eq!(repo.check(&[]).failures().len(), 3);
}
