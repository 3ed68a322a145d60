//! Each tree runs with the packages that it declares. All of them are made up, and come from a
//! folder of wheels.

use std::fs;

use crate::environments::{installed, own_venv};
use crate::support::hub::Hub;
use crate::support::library::*;
use crate::support::{BINARY, Ending, Files, Folder, kill, python, wait_until};

/// Its arguments are a name, a version, the requirements, and then pairs of a path and its text.
const MAKE_WHEEL: &str = r#"
import sys, zipfile
name, version, requires, *rest = sys.argv[1:]
info = f"{name}-{version}.dist-info"
files = {path.replace("INFO", info): text for path, text in zip(rest[::2], rest[1::2])}
files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {each}\n" for each in requires.split())
files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
with zipfile.ZipFile(f"{name}-{version}-py3-none-any.whl", "w") as wheel:
    for path, text in files.items():
        wheel.writestr(path, text)
"#;

const OLD_CALLER: &str = "def test_stamp():\n    from stamps import old\n";
const BUMP: (&str, &str) = ("requirements.txt", "stamps==2\n");
const PORT: (&str, &str) = (
    "tests/test_stamp.py",
    "def test_stamp():\n    from stamps import new\n",
);
const UNKNOWN_VERSION: (&str, &str) = ("requirements.txt", "stamps==3\n");
const OWN_BUG: &str = "pure_warrior_bug tests/test_stamp.py::test_stamp mine";

fn publish(folder: &Folder, name: &str, version: &str, requires: &str, files: Files) {
    let mut args = vec!["-c", MAKE_WHEEL, name, version, requires];
    args.extend(files.iter().flat_map(|(path, text)| [*path, *text]));
    folder.run(python(), &args).exits(0);
}

fn install(repo: &Folder, requirement: &str) {
    let python = repo.path.join(".venv/bin/python");
    repo.run(python, &["-m", "pip", "install", "-q", requirement])
        .exits(0);
}

/// The library, with version 1 of `stamps` installed. Version 2 renames a module, drops another and
/// a plugin, changes its program, and needs `glue`.
fn stocked(extra: Files) -> Folder {
    let repo = library(&[
        ("requirements.txt", "stamps==1\n"),
        ("tests/test_stamp.py", OLD_CALLER),
    ]);
    if !extra.is_empty() {
        repo.commit(extra);
    }

    let wheels = repo.beside("wheels");
    let first = [
        ("stamps/__init__.py", ""),
        ("stamps/old.py", "def main():\n    print(1)\n"),
        ("stamps_compat.py", ""),
        (
            "INFO/entry_points.txt",
            "[console_scripts]\nstamp = stamps.old:main\n[inks]\nblue = stamps\n",
        ),
    ];
    let second = [
        ("stamps/__init__.py", "import glue\n"),
        ("stamps/new.py", "def main():\n    print(2)\n"),
        (
            "INFO/entry_points.txt",
            "[console_scripts]\nstamp = stamps.new:main\n",
        ),
    ];
    publish(&wheels, "stamps", "1", "", &first);
    publish(&wheels, "stamps", "2", "glue", &second);
    publish(&wheels, "glue", "1", "", &[("glue.py", "")]);

    let repo = own_venv(&repo).with("PIP_FIND_LINKS", &wheels.path);
    install(&repo, "stamps==1");
    repo
}

#[test]
fn a_bump_runs_with_its_version_and_nothing_of_the_old_one() {
    let probe = r#"import importlib.metadata, importlib.util, subprocess


def test_nothing_is_left():
    assert importlib.util.find_spec("stamps_compat") is None
    assert [found.version for found in importlib.metadata.distributions(name="stamps")] == ["2"]
    assert subprocess.check_output(["stamp"]) == b"2\n"
"#;
    let repo = stocked(&[]);
    repo.branch("mine", &[BUMP]);
    repo.branch("ported", &[BUMP, PORT, ("tests/test_probe.py", probe)]);
    let environment = repo.at(".venv").snapshot();

    let blocked = repo
        .check(&[])
        .says("`stamps 2` (in place of 1)")
        .says("`glue 1`");
    assert_eq!(blocked.failures(), [OWN_BUG]);

    // Without the wheels, only the layer of the first check can serve.
    fs::remove_dir_all(repo.outside("wheels")).unwrap();
    repo.preflight(&["check", "ported"]).exits(0);
    assert!(repo.at(".venv").snapshot() == environment);
}

#[test]
fn a_base_that_cannot_have_its_version_excuses_nothing() {
    let repo = stocked(&[]);
    repo.branch("mine", &[BUMP]);
    repo.branch("ported", &[BUMP, PORT]);
    repo.git(&["checkout", "-q", "mine"]);
    install(&repo, "stamps==2");

    repo.check(&["--offline"])
        .refuses("a run of main, but that needs `stamps==1`");
    repo.preflight(&["check", "ported", "--offline"]).exits(0);
    assert_eq!(repo.check(&[]).failures(), [OWN_BUG]);
}

#[test]
fn what_cannot_be_installed_proves_nothing() {
    let repo = stocked(&[]);
    repo.branch("mine", &[UNKNOWN_VERSION]);
    repo.branch("fine", &[HARMLESS]);

    repo.check(&[])
        .refuses("mine needs `stamps==3`")
        .says("setup: python3 -m venv .venv && .venv/bin/pip install pytest -r requirements.txt");

    let check = repo
        .preflight(&["check", "fine", "--sibling", "mine", "--json"])
        .exits(0);
    assert_eq!(
        check.rows("siblings", &["name", "status"]),
        ["mine skipped"]
    );

    let wave = repo
        .preflight(&["wave", "--sibling", "mine", "--sibling", "fine", "--json"])
        .exits(1);
    assert_eq!(
        wave.rows("changes", &["name", "status"]),
        ["mine skipped", "fine landable"]
    );
}

#[test]
fn a_refresh_leaves_a_pull_request_that_does_not_fit_pending() {
    let hub = Hub::new(library(&[]));
    hub.open(&[UNKNOWN_VERSION]);
    hub.push_job().preflight(&["ci", "--json"]).exits(0);
    assert_eq!(hub.states(1).last().unwrap(), "pending");
}

#[test]
fn a_damaged_layer_is_built_again() {
    let repo = stocked(&[]);
    repo.branch("mine", &[BUMP, PORT]);
    repo.check(&[]).exits(0);

    let cache = repo.beside("the caché");
    let walk = walkdir::WalkDir::new(&cache.path).into_iter().flatten();
    let module = walk
        .map(walkdir::DirEntry::into_path)
        .find(|path| path.ends_with("stamps/new.py"));
    fs::remove_file(module.unwrap()).unwrap();

    repo.check(&["--no-cache"])
        .exits(0)
        .says("installing `stamps==2`");
}

#[test]
fn a_checkout_behind_the_base_gets_the_bases_version() {
    let repo = stocked(&[]);
    repo.branch("mine", &[("tests/test_more.py", OLD_CALLER)]);
    repo.commit(&[BUMP, PORT]);
    repo.git(&["checkout", "-q", "mine"]);

    repo.check(&["--offline"])
        .exits(0)
        .says("so it ran without");
    assert_eq!(
        repo.check(&[]).failures(),
        ["pure_warrior_bug tests/test_more.py::test_stamp mine"]
    );
}

#[test]
fn a_wheel_in_the_tree_is_installed_from_there() {
    let repo = stocked(&[]);
    repo.git(&["checkout", "-q", "-b", "mine"]);
    publish(
        &repo.at("vendor"),
        "stamps",
        "3",
        "",
        &[("stamps/__init__.py", "")],
    );
    repo.commit(&[("requirements.txt", "--find-links vendor\nstamps==3\n")]);
    repo.git(&["checkout", "-q", "main"]);

    assert_eq!(repo.check(&[]).failures(), [OWN_BUG]);
}

#[test]
fn a_vendored_wheel_is_installed_although_the_checkout_declares_it() {
    let repo = stocked(&[]);
    repo.git(&["checkout", "-q", "-b", "mine"]);
    let module = [("stamps/__init__.py", "")];
    publish(&repo.at("vendor"), "stamps", "3", "", &module);
    repo.commit(&[("requirements.txt", "./vendor/stamps-3-py3-none-any.whl\n")]);

    assert_eq!(repo.check(&[]).failures(), [OWN_BUG]);
}

#[test]
fn another_commit_or_tag_than_the_installed_one_does_not_fit() {
    let pin = |revision: &str| format!("stamps @ git+file:///stamps@{revision}\n");
    let origin = r#"{"url": "file:///stamps", "vcs_info":
        {"vcs": "git", "commit_id": "1111111111", "requested_revision": "v1"}}"#;

    let repo = stocked(&[("requirements.txt", &pin("v1"))]);
    let mut installed_files = repo.at(".venv").snapshot().into_keys();
    let metadata = installed_files.find(|path| path.ends_with("stamps-1.dist-info/METADATA"));
    fs::write(metadata.unwrap().with_file_name("direct_url.json"), origin).unwrap();
    repo.git(&["checkout", "-q", "-b", "mine"]);

    for revision in ["v2", "2222222222"] {
        repo.commit(&[("requirements.txt", &pin(revision))]);
        repo.check(&["--offline"]).refuses("mine needs `stamps`");
    }
    repo.commit(&[("requirements.txt", &pin("1111111"))]);
    repo.check(&["--offline"]).exits(0);
}

#[test]
fn a_link_to_a_requirements_file_follows_its_edits() {
    let repo = stocked(&[("requirements/main.txt", "stamps==1\n")]);
    let link = ["-sf", "requirements/main.txt", "requirements.txt"];
    repo.run("ln", &link).exits(0);
    repo.commit(&[]);
    repo.branch("mine", &[("requirements/main.txt", BUMP.1)]);

    assert_eq!(repo.check(&[]).failures(), [OWN_BUG]);
}

#[test]
fn a_disk_that_fills_up_during_a_siblings_install_gives_no_verdict() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.branch("bump", &[BUMP]);
    let programs = repo.beside("programs");
    programs.script("uv", "echo 'No space left on device' >&2; exit 1");

    repo.with_on_path(&programs.path)
        .check(&["--sibling", "bump"])
        .refuses("the disk filled up while uv ran");
}

/// A stand-in for uv does this much of an install. Its fifth argument is the layer's Python.
const HALF_AN_INSTALL: &str = r#"
packages=$("$5" -c 'import site; print(site.getsitepackages()[0])')
mkdir -p "$packages/stamps" && touch "$packages/stamps/old.py"
"#;

#[test]
fn an_installer_that_is_killed_gives_no_verdict_and_leaves_no_layer() {
    let repo = stocked(&[]);
    repo.branch("mine", &[BUMP]);
    let programs = repo.beside("programs");
    programs.script("uv", &format!("{HALF_AN_INSTALL} kill -9 $$"));

    repo.with_on_path(&programs.path)
        .check(&[])
        .refuses("mine needs `stamps==2`");

    assert_eq!(repo.check(&[]).failures(), [OWN_BUG]);
}

#[test]
fn a_check_that_is_killed_during_an_install_leaves_no_layer() {
    let repo = stocked(&[]);
    repo.branch("mine", &[BUMP]);

    // The stand-in ends by itself once the check has gone.
    let programs = repo.beside("programs");
    let wait = r#"touch "$0.started"; while kill -0 $PPID; do sleep 0.1; done"#;
    programs.script("uv", &format!("{HALF_AN_INSTALL} {wait}"));

    let check = repo
        .with_on_path(&programs.path)
        .command(BINARY, &["check", "mine"])
        .spawn()
        .unwrap();
    wait_until(|| programs.has("uv.started"));
    assert_eq!(kill(check), Ending::Killed);

    repo.check(&["--offline"])
        .refuses("nothing is installed with --offline");
    assert_eq!(repo.check(&[]).failures(), [OWN_BUG]);
}

#[test]
fn uv_is_preferred_and_gets_pips_index() {
    let repo = with_change(&[], &[BUMP])
        .without("PIP_NO_INDEX")
        .without("PIP_INDEX_URL");
    let programs = repo.beside("programs");
    programs.script("uv", "echo \"cannot reach $UV_INDEX_URL\" >&2; exit 2");
    repo.beside("home").write(&[(
        ".config/pip/pip.conf",
        "[global]\nindex-url = file:///our/index\n",
    )]);

    repo.with_on_path(&programs.path)
        .check(&[])
        .refuses("cannot reach file:///our/index");
}

#[test]
fn the_policy_can_forbid_installing_and_doctor_foretells_it() {
    let repo = with_change(&[(".preflight.yml", "setup: false\n")], &[BUMP]);
    repo.git(&["checkout", "-q", "mine"]);
    repo.preflight(&["doctor", "--json"]).says(
        "fits the base; it does not fit the candidate, for which a check would install `stamps==2`",
    );

    repo.git(&["checkout", "-q", "main"]);
    repo.commit(&[(".preflight.yml", "install: false\n")]);
    repo.check(&[]).refuses("`install: false`");
}

#[test]
fn a_removed_requirement_gets_a_note() {
    let repo = with_change(
        &[("requirements.txt", "pytest\npluggy\n")],
        &[("requirements.txt", "pytest\n")],
    );
    repo.check(&[])
        .exits(0)
        .says("mine removes the requirement of `pluggy`");
}

#[test]
fn the_projects_entry_points_follow_the_tree() {
    let repo = installed("hatchling.build", "src", &["-e", "."], &[]);
    let renamed = repo.read("pyproject.toml").replace("{stock =", "{store =");
    repo.branch("mine", &[("pyproject.toml", &renamed)]);

    assert_eq!(
        repo.check(&[]).failures(),
        ["pure_warrior_bug tests/test_stock.py::test_script mine"]
    );
}

#[test]
fn products_of_the_checkout_fit_only_its_sources() {
    for (source, product, setup) in [
        ("lending/fast.c", "lending/fast.so", "python3 -m venv"),
        ("lending/api.proto", "lending/api_pb2.py", "python3 -m venv"),
        ("package-lock.json", "node_modules/left/index.js", "npm ci"),
    ] {
        let ignored = (".gitignore", "*.so\n*_pb2.py\nnode_modules\n");
        let repo = with_change(&[ignored, (source, "a")], &[(source, "b")]);
        repo.write(&[(product, "")]);
        repo.check(&[])
            .refuses(&format!("mine has another `{source}`"))
            .says(setup);

        repo.git(&["checkout", "-q", "mine"]);
        repo.check(&[]).exits(0);
    }
}

#[test]
fn setup_runs_again_for_another_script_or_variable_and_without_the_cache() {
    let policy = "setup: sh outer.sh\npytest: false\ncache_env: [MODE]\ndisciplines: [{name: unit, run: 'true'}]\n";
    let base = [
        (".preflight.yml", policy),
        ("outer.sh", "sh inner.sh"),
        ("inner.sh", "printf a >> \"$TRACE\""),
    ];
    let repo = with_change(&base, &[("inner.sh", "printf b >> \"$TRACE\"")]);
    let repo = repo.with("TRACE", repo.outside("setups"));
    repo.branch("other", &[HARMLESS]);

    repo.preflight(&["check", "main"]).exits(0);
    repo.preflight(&["check", "other"]).exits(0);
    repo.check(&[]).exits(0);
    assert_eq!(repo.read("../setups"), "ab");

    repo.with("MODE", "new").check(&[]).exits(0);
    repo.check(&["--no-cache"]).exits(0);
    assert_eq!(repo.read("../setups"), "abbb");
}
