//! The files that a command line runs, as opposed to those that it only reads.

use crate::python::layout;

const INTERPRETERS: [&str; 11] = [
    "python", "pypy", "sh", "bash", "dash", "zsh", "node", "ruby", "perl", "Rscript", "cProfile",
];
/// Words that only start the command which follows them.
const WRAPPERS: &str = ". source env time timeout exec command nice nohup stdbuf taskset xvfb-run hyperfine valgrind \
                        uv poetry pdm hatch pipenv pixi conda coverage run if then do ! { <";
const FLAGS_WITH_VALUE: [&str; 4] = ["-W", "-X", "-o", "--with"];

/// The paths need not exist.
pub fn scripts_of(command: &str) -> Vec<String> {
    // The working folder of each open subshell.
    let (mut scripts, mut outer, mut folder) = (Vec::new(), Vec::new(), String::new());
    let is_separator = |c: char| ";|&\n()`".contains(c);
    let command = ["${PWD}/", "$PWD/", "$(pwd)/", "\"$PWD\"/"]
        .iter()
        .fold(command.to_owned(), |line, here| line.replace(here, "./"));
    for part in command.split_inclusive(is_separator) {
        let text = part.trim_end_matches(is_separator);
        let unquoted = || {
            text.split_whitespace()
                .map(|word| word.trim_matches(['"', '\'']).to_owned())
                .collect()
        };
        let words: Vec<String> = shlex::split(text).unwrap_or_else(unquoted);
        match &words[..] {
            [cd, name] if cd == "cd" => folder = joined(&folder, name),
            _ => scripts.extend(run_by(&words).iter().map(|script| joined(&folder, script))),
        }
        match part.chars().last() {
            Some('(') => outer.push(folder.clone()),
            Some(')') => folder = outer.pop().unwrap_or(folder),
            _ => {}
        }
    }
    scripts
}

fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder
        .split('/')
        .chain(path.split('/'))
        .filter(|part| !matches!(*part, "" | "."))
    {
        if part == ".." {
            parts.truncate(parts.len().saturating_sub(1))
        } else {
            parts.push(part)
        }
    }
    parts.join("/")
}

fn is_interpreter(word: &str) -> bool {
    INTERPRETERS.contains(
        &layout::file_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
    )
}

fn is_wrapper(word: &str) -> bool {
    WRAPPERS
        .split_whitespace()
        .any(|wrapper| wrapper == word.trim_start_matches("/usr/bin/"))
}

fn run_by(words: &[String]) -> Vec<String> {
    // A wrapper's own arguments are not known, so the interpreter after them is looked for.
    let is_wrapped = words
        .iter()
        .find(|word| !word.contains('='))
        .is_some_and(|word| is_wrapper(word));
    let start = words
        .iter()
        .position(|word| is_interpreter(word))
        .filter(|_| is_wrapped)
        .unwrap_or(0);
    let mut before = "";
    for word in &words[start..] {
        let is_number = word
            .trim_end_matches(['s', 'm', 'h'])
            .parse::<f64>()
            .is_ok();
        match word.as_str() {
            line if line.contains(' ')
                && !line.starts_with('-')
                && (before == "-c" || is_wrapped) =>
            {
                return scripts_of(line)
                    .into_iter()
                    .chain([line.to_owned()])
                    .collect();
            }
            _ if word.contains('=')
                || word.starts_with('-')
                || is_number
                || FLAGS_WITH_VALUE.contains(&before) => {}
            _ if is_wrapper(word) || is_interpreter(word) => {}
            "make" => return vec!["Makefile".to_owned()],
            module if before == "-m" => {
                let path = module.replace('.', "/");
                let forms = |root| {
                    [
                        format!("{root}{path}.py"),
                        format!("{root}{path}/__main__.py"),
                    ]
                };
                return ["", "src/"].into_iter().flat_map(forms).collect();
            }
            file => return vec![file.trim_start_matches('<').to_owned()],
        }
        before = word;
    }
    Vec::new()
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
    }
}
