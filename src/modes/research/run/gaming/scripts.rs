//! Finds the files that a command line runs, as opposed to those that it only reads.
//!
//! A change that edits the metric's script could print any number, so it is refused. This is a
//! guess from the usual ways to start a script, and no full parser of the shell's language.

use crate::python::layout;

const INTERPRETERS: &[&str] = &[
    "python", "pypy", "sh", "bash", "dash", "zsh", "node", "ruby", "perl", "Rscript", "cProfile",
];

/// Words that only start the command which follows them.
const WRAPPERS: &[&str] = &[
    ".",
    "source",
    "env",
    "time",
    "timeout",
    "exec",
    "command",
    "nice",
    "nohup",
    "stdbuf",
    "taskset",
    "xvfb-run",
    "hyperfine",
    "valgrind",
    "uv",
    "poetry",
    "pdm",
    "hatch",
    "pipenv",
    "pixi",
    "conda",
    "coverage",
    "run",
    "if",
    "then",
    "do",
    "!",
    "{",
    "<",
];

const FLAGS_WITH_VALUE: &[&str] = &["-W", "-X", "-o", "--with"];

/// Ways to write `./` in front of a path.
const CURRENT_FOLDER: &[&str] = &["${PWD}/", "$PWD/", "$(pwd)/", "\"$PWD\"/"];

/// The characters that end one simple command and start the next.
const SEPARATORS: [char; 7] = [';', '|', '&', '\n', '(', ')', '`'];

/// The paths are relative to the folder that the command starts in, and lie inside it. They need
/// not exist.
pub fn scripts_of(command_line: &str) -> Vec<String> {
    let mut command_line = command_line.to_owned();
    for spelling in CURRENT_FOLDER {
        command_line = command_line.replace(spelling, "./");
    }

    let mut scripts = Vec::new();
    let mut folder = String::new();
    let mut folders_outside_subshells = Vec::new();
    for command in command_line.split_inclusive(SEPARATORS) {
        let words = split_words(command.trim_end_matches(SEPARATORS));
        if let [first, target] = &words[..]
            && first == "cd"
        {
            folder = layout::resolve(&folder, target);
        } else {
            for script in scripts_of_simple_command(&words) {
                scripts.push(layout::resolve(&folder, &script));
            }
        }

        // A `cd` inside parentheses lasts only until they close.
        if command.ends_with('(') {
            folders_outside_subshells.push(folder.clone());
        } else if command.ends_with(')')
            && let Some(outer) = folders_outside_subshells.pop()
        {
            folder = outer;
        }
    }

    scripts.retain(|script| !script.starts_with("../"));
    scripts
}

fn split_words(command: &str) -> Vec<String> {
    if let Some(words) = shlex::split(command) {
        return words;
    }

    // The quotes are unbalanced when the line was split inside them, as in `sh -c 'a | b'`.
    log::debug!("research: `{command}` has an open quote; splitting it at spaces");
    command
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']).to_owned())
        .collect()
}

/// The script is the first word that is no wrapper, interpreter or option.
fn scripts_of_simple_command(words: &[String]) -> Vec<String> {
    let executable = words.iter().find(|word| !word.contains('='));
    let is_wrapped = executable.is_some_and(|word| is_wrapper(word));

    // A wrapper has arguments of its own, which are not known. So if an interpreter comes after
    // them, the search starts there.
    let mut start = 0;
    if is_wrapped && let Some(index) = words.iter().position(|word| is_interpreter(word)) {
        start = index;
    }

    let mut previous = "";
    for word in &words[start..] {
        // This is a quoted command line, as after `sh -c`, or else a path with a space in it.
        let has_several_words = word.contains(' ') && !word.starts_with('-');
        if has_several_words && (previous == "-c" || is_wrapped) {
            let mut scripts = scripts_of(word);
            scripts.push(word.clone());
            return scripts;
        }

        if is_option(word, previous) || is_wrapper(word) || is_interpreter(word) {
            previous = word;
            continue;
        }

        if word == "make" {
            return vec!["Makefile".to_owned()];
        }
        if previous == "-m" {
            return files_of_module(word);
        }
        return vec![word.trim_start_matches('<').to_owned()];
    }
    Vec::new()
}

/// A flag, the value of one, an assignment to a variable, or a number such as a time limit.
fn is_option(word: &str, previous: &str) -> bool {
    let without_unit = word.trim_end_matches(['s', 'm', 'h']);
    let is_number = without_unit.parse::<f64>().is_ok();
    word.starts_with('-') || FLAGS_WITH_VALUE.contains(&previous) || word.contains('=') || is_number
}

fn is_interpreter(word: &str) -> bool {
    let name = layout::file_name(word);
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.contains(&without_version)
}

fn is_wrapper(word: &str) -> bool {
    WRAPPERS.contains(&word.trim_start_matches("/usr/bin/"))
}

/// The files that `python -m` might run for this module.
fn files_of_module(module: &str) -> Vec<String> {
    let path = module.replace('.', "/");
    vec![
        format!("{path}.py"),
        format!("{path}/__main__.py"),
        format!("src/{path}.py"),
        format!("src/{path}/__main__.py"),
    ]
}

#[cfg(test)]
mod tests {
    use super::scripts_of;

    #[test]
    fn a_script_is_what_runs_and_not_what_is_read() {
        for command in [
            "python3.12 -u ./bench.py data.csv",
            "timeout 60 python bench.py data.csv",
            "timeout 1m ./bench.py data.csv",
            "nice -n 5 python -W ignore bench.py",
            "conda run -n work python \"$PWD/bench.py\"",
            "sh -c 'python bench.py data.csv'",
            "bash -c 'python bench.py | tail -1'",
            "python < bench.py",
            "(cd docs && make); poetry run python -m cProfile bench.py",
            "cd ml && A=1 uv run python ../bench.py",
            "hyperfine 'python bench.py'",
            "python -m bench",
        ] {
            let scripts = scripts_of(command);
            assert!(
                scripts.contains(&"bench.py".into()) && !scripts.contains(&"data.csv".into()),
                "{command}: {scripts:?}"
            );
        }
        assert!(scripts_of("cd ml && python -m tools.eval").contains(&"ml/tools/eval.py".into()));
        assert_eq!(scripts_of("make x | ./run"), ["Makefile", "run"]);
        assert_eq!(scripts_of("grep -c python big.py"), ["grep"]);
        assert!(scripts_of("python ../bench.py").is_empty());
    }
}
