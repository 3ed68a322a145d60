//! Finds the tracked files that a command names, and those that they name in turn.
//!
//! Nothing is parsed: any word that could be a path counts. A file too many only makes `setup` run
//! once more, while a missed one would leave a tree with another tree's environment.

use std::collections::{BTreeSet, HashMap};

use crate::python::layout;

/// Programs that read a file which their command line does not name.
const IMPLIED_FILES: [(&str, &[&str]); 7] = [
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    ("tox", &["tox.ini", "tox.toml"]),
    ("nox", &["noxfile.py"]),
    ("invoke", &["tasks.py"]),
    ("hatch", &["hatch.toml"]),
];

/// These mention many files, and make no program read them.
const PROSE_SUFFIXES: [&str; 3] = [".md", ".rst", ".lock"];

/// `tracked` holds the paths of a tree, and `read` gives the text of one of them.
pub fn find<'a>(
    command: &str,
    tracked: &[&'a str],
    read: impl Fn(&str) -> String,
) -> BTreeSet<&'a str> {
    let mut by_name: HashMap<&str, Vec<&'a str>> = HashMap::new();
    for path in tracked {
        by_name
            .entry(layout::file_name(path))
            .or_default()
            .push(path);
    }

    // A path with spaces is no word.
    let mut pending: Vec<&str> = tracked
        .iter()
        .copied()
        .filter(|path| path.contains(' ') && command.contains(path))
        .collect();
    pending.extend(named_in(command, layout::TOP, &by_name));

    let mut found = BTreeSet::new();
    while let Some(path) = pending.pop() {
        let is_prose = PROSE_SUFFIXES.iter().any(|suffix| path.ends_with(suffix));
        if found.insert(path) && !is_prose {
            pending.extend(named_in(&read(path), layout::parent(path), &by_name));
        }
    }
    found
}

/// `folder` is that of the file which holds the text.
fn named_in<'a>(text: &str, folder: &str, by_name: &HashMap<&str, Vec<&'a str>>) -> Vec<&'a str> {
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"._-/+".contains(letter);
    let words: BTreeSet<&str> = text.split(is_separator).collect();
    let namesakes = |path: &str| {
        by_name
            .get(layout::file_name(path))
            .into_iter()
            .flatten()
            .copied()
    };

    let mut named = Vec::new();
    for word in words {
        // A script may change its folder, or start a path with a variable, so the name alone counts
        // unless the path is tracked as it stands.
        let exact = [
            layout::normalize(word),
            layout::normalize(&layout::join(folder, word)),
        ];
        let count_before = named.len();
        named.extend(namesakes(word).filter(|path| exact.iter().any(|exact| exact == path)));
        if named.len() == count_before {
            named.extend(namesakes(word));
        }

        // As in `python -m ci.install`, or an import of the script beside this one.
        let module = format!("{}.py", word.replace('.', "/"));
        let beside = layout::join(folder, &module);
        named.extend(namesakes(&module).filter(|path| *path == module || *path == beside));

        for (program, names) in IMPLIED_FILES {
            if word == program {
                named.extend(names.iter().flat_map(|name| namesakes(name)));
            }
        }
    }
    named
}

#[cfg(test)]
mod tests {
    use super::*;

    const TREE: [(&str, &str); 8] = [
        (
            "Makefile",
            "env:\n\tsh \"$(HERE)/ci/install.sh\" # see README.md\n",
        ),
        ("README.md", "Start with shop/cart.py."),
        ("ci/install.sh", "cd ci && python build.py; make"),
        ("ci/build.py", "import helper\n"),
        ("ci/helper.py", ""),
        ("ci/my list", ""),
        ("shop/cart.py", ""),
        ("shop/helper.py", ""),
    ];

    fn named_by(command: &str) -> Vec<&'static str> {
        let read = |path: &str| {
            TREE.iter()
                .find(|(name, _)| *name == path)
                .unwrap()
                .1
                .to_owned()
        };
        find(command, &TREE.map(|(path, _)| path), read)
            .into_iter()
            .collect()
    }

    #[test]
    fn names_are_followed_through_scripts_but_not_through_prose() {
        assert_eq!(
            named_by("make env"),
            [
                "Makefile",
                "README.md",
                "ci/build.py",
                "ci/helper.py",
                "ci/install.sh"
            ]
        );
    }

    #[test]
    fn a_module_or_a_quoted_path_is_a_name_too() {
        assert_eq!(
            named_by("python -m ci.helper 'ci/my list'"),
            ["ci/helper.py", "ci/my list"]
        );
        assert!(named_by("uv sync --frozen").is_empty());
    }
}
