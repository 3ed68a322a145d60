use super::*;

/// Each requirement as "ROLE TEXT".
fn requirements(files: &[(&str, &str)]) -> Vec<String> {
    let declared = of_files(files, "");
    let rows = declared.requirements.iter();
    rows.map(|found| format!("{:?} {}", found.role, found.text))
        .collect()
}

#[test]
fn spelling_settings_and_the_version_do_not_count() {
    let before = "[project]\nname = 'till'\nversion = '1'\ndependencies = ['Shop_Grams >= 1']\n";
    let after = "[project]\nname = 'till'\nversion = '2'\ndependencies = [\n  'shop-grams>=1', # weights\n]\n[tool.pytest.ini_options]\nxfail_strict = true\n";
    assert_eq!(
        of_files(&[("pyproject.toml", before)], ""),
        of_files(&[("pyproject.toml", after)], "")
    );
}

#[test]
fn a_requirements_file_is_read_with_what_it_includes() {
    let files = [
        (
            "requirements.txt",
            "-e .\n-r ci/more.txt\ngrams==1 \\\n  --hash=sha256:00 # pinned\n",
        ),
        (
            "ci/more.txt",
            "-r ../requirements.txt\n-c limits.txt\nruler; os_name == 'nt'\n",
        ),
        ("ci/limits.txt", "tape<3\n"),
        ("docs/requirements.txt", "sphinx\n"),
    ];
    assert_eq!(
        requirements(&files),
        [
            "Required grams==1",
            "Required ruler; os_name == \"nt\"",
            "Pin tape<3"
        ]
    );
}

#[test]
fn poetrys_ranges_become_standard_ones() {
    let project = "[tool.poetry]\nname = 'till'\n[tool.poetry.dependencies]\npython = '^3.9'\na = '^0.2.3'\nb = {version = '~1.4', extras = ['x']}\n[tool.poetry.group.dev.dependencies]\nc = '*'\n";
    assert_eq!(
        requirements(&[("pyproject.toml", project)]),
        [
            "Required a>=0.2.3,<0.3",
            "Required b[x]>=1.4,<1.5",
            "Optional c"
        ]
    );
}

#[test]
fn every_lock_file_gives_pins_and_leaves_out_the_project() {
    let lock = "[[package]]\nname = 'grams'\nversion = '2'\n[[package]]\nname = 'till'\nversion = '1'\nsource = {editable = '.'}\n";
    for name in ["uv.lock", "poetry.lock", "pdm.lock"] {
        assert_eq!(requirements(&[(name, lock)]), ["Pin grams==2"], "{name}");
    }

    let standard = "[[packages]]\nname = 'grams'\nversion = '2'\n";
    assert_eq!(
        requirements(&[("pylock.toml", standard)]),
        ["Optional grams==2"]
    );
}

#[test]
fn setuptools_files_give_requirements_and_entry_points() {
    let settings = "[metadata]\nname = till\n[options]\ninstall_requires =\n    grams>=1\n[options.entry_points]\nconsole_scripts =\n    till = till.cli:main\n";
    let script = "setup(install_requires=['ruler'], extras_require={'x': ['tape>=2']})\n";
    let files = [("setup.cfg", settings), ("setup.py", script)];
    assert_eq!(
        requirements(&files),
        ["Required grams>=1", "Required ruler", "Optional tape>=2"]
    );

    let points = of_files(&files, "").entry_points;
    let targets: Vec<&str> = points.iter().map(|point| point.target.as_str()).collect();
    assert_eq!(targets, ["till.cli:main"]);
}

#[test]
fn a_wheel_that_a_project_file_names_is_a_requirement_and_a_folder_is_none() {
    let sources =
        "grams = {path = '../vendor/grams-2-py3-none-any.whl'}\nruler = {path = '../ruler'}";

    for table in ["tool.uv.sources", "tool.poetry.dependencies"] {
        let text = format!("[{table}]\n{sources}");
        let declared = of_files(&[("api/pyproject.toml", &text)], "api");

        let texts: Vec<&String> = declared.requirements.iter().map(|it| &it.text).collect();
        assert_eq!(texts, ["./vendor/grams-2-py3-none-any.whl"], "{table}");
    }
}

#[test]
fn a_malformed_file_is_recorded() {
    assert_eq!(
        of_files(&[("uv.lock", "<<<<<<< ours")], "").malformed.len(),
        1
    );
}
