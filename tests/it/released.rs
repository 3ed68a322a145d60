//! Pins what users already rely on: the help of every command, and the output without a verdict.
//!
//! After a deliberate change, run the tests with `INSTA_UPDATE=always` and read the difference.

mod stored_files;

use crate::support::Folder;
use crate::support::library::library;

/// No help text lists these, so walking the help cannot find them.
const HIDDEN_COMMANDS: [&str; 2] = ["action", "hook warm"];

fn pin(folder: &str, name: &str, text: &str) {
    insta::with_settings!({
        snapshot_path => format!("../snapshots/{folder}"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, text);
    });
}

/// The names of the commands that a help text lists, apart from `help` itself.
fn subcommands(help: &str) -> Vec<&str> {
    let lists = ["\nCommands:\n", "\nMerging changes:\n"];
    let Some((_, rest)) = lists.iter().find_map(|heading| help.split_once(heading)) else {
        return Vec::new();
    };

    rest.lines()
        .take_while(|line| !matches!(*line, "Options:" | "Arguments:"))
        .filter(|line| line.starts_with("  "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect()
}

/// Pins the help of a command and of every command below it, and gives their number.
fn pin_help(folder: &Folder, command: &[&str]) -> usize {
    let help = folder.preflight(&[command, &["--help"]].concat()).exits(0);
    let name = [&["preflight"], command].concat().join("-");
    pin("help", &name, &help.out);

    let mut pinned = 1;
    for subcommand in subcommands(&help.out) {
        pinned += pin_help(folder, &[command, &[subcommand]].concat());
    }
    pinned
}

#[test]
fn the_help_of_every_command() {
    let folder = Folder::new();

    let mut pinned = pin_help(&folder, &[]);
    for command in HIDDEN_COMMANDS {
        let words: Vec<&str> = command.split(' ').collect();
        pinned += pin_help(&folder, &words);
    }

    let snapshots = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/help");
    let stored = std::fs::read_dir(snapshots)
        .unwrap()
        .flatten()
        .filter(|entry| {
            entry
                .path()
                .extension()
                .is_some_and(|ending| ending == "snap")
        })
        .count();
    assert_eq!(pinned, stored, "a command has gone from the help");
}

#[test]
fn what_a_check_without_a_verdict_prints_and_writes() {
    let repo = library(&[]);

    let ran = repo
        .preflight(&[
            "check",
            "no-such-branch",
            "--summary=../summary.md",
            "--junit=../junit.xml",
        ])
        .exits(2);

    let timestamp = regex::Regex::new(r#"timestamp="[^"]*""#).unwrap();
    let junit = repo.read("../junit.xml");
    let junit = timestamp.replace_all(&junit, r#"timestamp="…""#);

    pin("reports", "unknown_ref.txt", &(ran.out + &ran.err));
    pin("reports", "unknown_ref.md", &repo.read("../summary.md"));
    pin("reports", "unknown_ref.xml", &junit);
}
