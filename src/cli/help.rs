//! Lays out `preflight --help` with the commands in groups, which clap cannot do by itself.

use std::fmt::Write;

/// Each heading with its commands. A test checks that no visible command is left out.
const GROUPS: [(&str, &[&str]); 4] = [
    (
        "Merging changes",
        &["check", "explain", "wave", "land", "status"],
    ),
    (
        "Setting up",
        &["demo", "init", "doctor", "hooks", "completions", "cache"],
    ),
    ("Called by CI and by hooks", &["ci", "publish", "hook"]),
    ("Other modes", &["sweep", "dream", "mycelium", "research"]),
];

pub fn with_grouped_commands(program: clap::Command) -> clap::Command {
    let heading = *program.get_styles().get_header();
    let literal = *program.get_styles().get_literal();

    let mut groups = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(groups, "{heading}{title}:{heading:#}");

        for command in names.iter().flat_map(|name| program.find_subcommand(name)) {
            let name = command.get_name();
            let about = command.get_about().cloned().unwrap_or_default();
            let _ = writeln!(groups, "  {literal}{name:<13}{literal:#}{about}");
        }
        groups.push('\n');
    }

    program.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n\
         {groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::super::command::Cli;
    use super::GROUPS;

    #[test]
    fn every_visible_command_is_in_a_group() {
        for command in Cli::command().get_subcommands() {
            let name = command.get_name();
            let is_grouped = GROUPS.iter().any(|(_, names)| names.contains(&name));

            assert_eq!(is_grouped, !command.is_hide_set(), "{name}");
        }
    }
}
