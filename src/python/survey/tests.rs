use super::*;

const PROJECT: &str = "[project]\nname = 'a'\n";
const WORKSPACE: &str = "[project]\nname = 'all'\n[tool.uv.workspace]\nmembers = ['libs/*']\n";
const TEST: &str = "def test_it():\n    pass\n";

const MEMBERS: [(&str, &str); 4] = [
    ("libs/a/pyproject.toml", PROJECT),
    ("libs/a/tests/test_a.py", TEST),
    ("libs/b/pyproject.toml", PROJECT),
    ("libs/b/tests/test_b.py", TEST),
];

fn survey_with_venvs(files: &[(&str, &str)], venvs: &[&str]) -> Survey {
    let texts: HashMap<&str, &str> = files.iter().copied().collect();
    let paths: Vec<String> = texts.keys().map(ToString::to_string).collect();

    let read = |path: &str| texts[path].to_owned();
    let has_venv = |folder: &str| venvs.contains(&folder);
    Tree::new(&paths, &read, &has_venv).survey()
}

/// The survey of `MEMBERS` and these files.
fn survey(extra: &[(&str, &str)]) -> Survey {
    survey_with_venvs(&[&MEMBERS, extra].concat(), &[])
}

#[test]
fn projects_side_by_side_are_each_run() {
    let found = survey(&[("libs/untested/setup.py", "")]);
    assert_eq!(found.tested, ["libs/a", "libs/b"]);
    assert_eq!(found.importable, ["libs/a", "libs/b", "libs/untested"]);
}

#[test]
fn tests_outside_every_project_are_run_from_the_top() {
    let found = survey(&[("e2e/test_all.py", TEST)]);
    assert_eq!(found.tested, [TOP, "libs/a", "libs/b"]);

    let found = survey(&[("scripts/test_settings.py", "DEBUG = True\n")]);
    assert_eq!(found.tested, ["libs/a", "libs/b"]);
}

#[test]
fn a_workspace_that_one_run_covers_is_one_project() {
    for top in [
        ("pyproject.toml", WORKSPACE),
        ("pytest.ini", "[pytest]\n"),
        ("pytest.ini", "[pytest]\ntestpaths = libs\n"),
    ] {
        assert_eq!(survey(&[top]).tested, [TOP], "{top:?}");
    }
}

#[test]
fn members_whose_test_modules_share_a_name_are_run_apart() {
    let twin = ("libs/b/tests/test_a.py", TEST);
    let found = survey(&[("pyproject.toml", WORKSPACE), twin]);
    assert_eq!(found.tested, ["libs/a", "libs/b"]);

    let settings = "[pytest]\naddopts = --import-mode=importlib\n";
    assert_eq!(survey(&[("pytest.ini", settings), twin]).tested, [TOP]);
}

#[test]
fn a_member_with_its_own_environment_or_settings_is_run_apart() {
    let top = ("pyproject.toml", WORKSPACE);
    for own in [
        ("libs/a/uv.lock", ""),
        ("libs/a/pytest.ini", "[pytest]\nasyncio_mode = auto\n"),
    ] {
        assert_eq!(survey(&[top, own]).tested, [TOP, "libs/a"], "{own:?}");
    }

    let files = [MEMBERS.as_slice(), &[top]].concat();
    let found = survey_with_venvs(&files, &["libs/b"]);
    assert_eq!(found.tested, [TOP, "libs/b"]);
}

#[test]
fn projects_that_the_tops_run_does_not_reach_are_run_apart() {
    for settings in ["testpaths = tests", "norecursedirs = libs"] {
        let settings = format!("[pytest]\n{settings}\n");
        let found = survey(&[("pytest.ini", &settings), ("tests/test_top.py", TEST)]);
        assert_eq!(found.tested, [TOP, "libs/a", "libs/b"], "{settings}");
    }
}

#[test]
fn examples_and_fixtures_leave_a_single_project_single() {
    for folder in ["examples/shop", "tests/data/app", "{{name}}", "pkg/plugin"] {
        let files = [
            ("pytest.ini", "[pytest]\ntestpaths = tests/unit\n"),
            ("pkg/__init__.py", ""),
            ("tests/unit/test_top.py", TEST),
            (&format!("{folder}/pyproject.toml"), PROJECT),
            (&format!("{folder}/test_sample.py"), TEST),
        ];

        let found = survey_with_venvs(&files, &[]);
        assert_eq!(found.tested, [TOP], "{folder}");
        assert_eq!(found.left_out, [folder]);
    }
}

#[test]
fn settings_in_the_folder_of_tests_make_no_project() {
    let files = [("tests/pytest.ini", ""), ("tests/test_a.py", TEST)];
    assert_eq!(survey_with_venvs(&files, &[]).tested, [TOP]);
}
