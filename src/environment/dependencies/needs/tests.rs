use super::super::declarations::of_files;
use super::*;
use Standing::{Met, Missing, Unknown, Unmet};

type Files<'a> = &'a [(&'a str, &'a str)];

/// What the changed tree needs, where the checkout is at the base. The change's files replace the base's.
fn needs_of(base: Files, change: Files, standings: &[(&str, Standing)]) -> Option<Needs> {
    let tree = of_files(&[change, base].concat(), "");
    let base = of_files(base, "");

    let mut differences = Differences::default();
    differences.add(&base, &tree);

    let standings = standings
        .iter()
        .map(|(text, standing)| ((*text).to_owned(), *standing));
    let situation = Situation {
        inventory: Inventory {
            standings: standings.collect(),
            ..Inventory::default()
        },
        checkout: base.clone(),
        base,
        runs_pytest: true,
    };

    assert_eq!(
        situation.needs(&situation.base, &differences),
        None,
        "the base fits"
    );
    situation.needs(&tree, &differences)
}

fn wanted(base: Files, change: Files, standings: &[(&str, Standing)]) -> Vec<String> {
    needs_of(base, change, standings)
        .unwrap_or_default()
        .wanted
        .into_iter()
        .collect()
}

#[test]
fn only_what_differs_is_wanted_and_the_rest_is_kept() {
    let needs = needs_of(
        &[
            ("requirements.txt", "a==1\nb==1\nc==1"),
            ("constraints.txt", "d==4"),
        ],
        &[("requirements.txt", "a==2\nb==1\nc==1")],
        &[
            ("a==1", Met),
            ("a==2", Unmet),
            ("b==1", Met),
            ("c==1", Unmet),
            ("d==4", Missing),
        ],
    )
    .unwrap();

    let lists = [needs.wanted, needs.kept, needs.constraints].map(Vec::from_iter);
    assert_eq!(lists, [["a==2"], ["b==1"], ["d==4"]]);
}

#[test]
fn a_copy_without_metadata_fits_only_what_the_checkout_declares() {
    let standings = [("a==1", Unknown), ("a==2", Unknown)];
    assert_eq!(
        wanted(
            &[("requirements.txt", "a==1")],
            &[("requirements.txt", "a==2")],
            &standings
        ),
        ["a==2"]
    );
}

#[test]
fn a_pin_counts_only_for_an_installed_package() {
    let standings = [
        ("a==1", Met),
        ("a==2", Unmet),
        ("b==1", Missing),
        ("b==2", Missing),
    ];
    let change = [("constraints.txt", "a==2\nb==2")];
    assert_eq!(
        wanted(&[("constraints.txt", "a==1\nb==1")], &change, &standings),
        ["a==2"]
    );
}

#[test]
fn an_optional_list_counts_if_the_environment_has_it() {
    let base = [("requirements-more.txt", "a")];
    let change = [("requirements-more.txt", "a\nb")];
    assert_eq!(wanted(&base, &change, &[("a", Met), ("b", Missing)]), ["b"]);
    assert!(wanted(&base, &change, &[("a", Missing), ("b", Missing)]).is_empty());
    assert_eq!(
        wanted(&[], &[("requirements-more.txt", "b")], &[("b", Missing)]),
        ["b"]
    );
}

#[test]
fn a_list_counts_once_a_list_in_use_takes_it_in() {
    let standings = [
        ("pytest", Met),
        ("fast", Missing),
        ("shop[speed-ups]", Unmet),
    ];
    let project = |tests: &str, all: &str| {
        format!(
            "[project]\nname = 'shop'\n\
             optional-dependencies = {{speed_ups = ['fast'], all = [{all}]}}\n\
             [dependency-groups]\nspeed = ['fast']\ntests = ['pytest', {tests}]"
        )
    };
    let before = project("", "");
    let wanted_by = |after: String| {
        wanted(
            &[("pyproject.toml", &before)],
            &[("pyproject.toml", &after)],
            &standings,
        )
    };

    assert_eq!(wanted_by(project("'shop[speed-ups]'", "")), ["fast"]);
    assert_eq!(
        wanted_by(project("{include-group = 'speed'}", "")),
        ["fast"]
    );
    assert!(wanted_by(project("", "'shop[speed-ups]'")).is_empty());

    let base = [
        ("requirements-dev.txt", "pytest"),
        ("requirements-speed.txt", "fast"),
    ];
    let change = [("requirements-dev.txt", "pytest\n-r requirements-speed.txt")];
    assert_eq!(wanted(&base, &change, &standings), ["fast"]);
}

#[test]
fn a_list_of_oldest_versions_is_not_held_against_a_newer_environment() {
    let base = [
        ("requirements.txt", "a>=1"),
        ("requirements-oldest.txt", "a==1"),
    ];
    let standings = [("a>=1", Met), ("a==1", Unmet), ("a==1.1", Unmet)];
    assert!(wanted(&base, &[("requirements-oldest.txt", "a==1.1")], &standings).is_empty());
}

#[test]
fn a_description_shows_no_password() {
    let wanted = [
        "a @ https://me:secret@host/a.whl",
        "https://me:secret@host/b.whl",
    ];
    let needs = Needs {
        wanted: wanted.map(str::to_owned).into(),
        ..Needs::default()
    };
    assert_eq!(needs.describe(), "`a`, `a URL`");
}
