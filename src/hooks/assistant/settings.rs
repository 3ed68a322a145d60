//! Adds the stop hook to an assistant's project settings, or takes it out. The file is edited as a
//! syntax tree, so that all else in it stays as it was written.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde::Serialize;

use crate::error::{Error, IoContext, Result};
use crate::git::Repo;
use crate::hooks::install::Request;
use crate::render::output::{Output, Presentable};
use crate::render::{Block, Case, CaseResult, Document, Tone, prose, text};
use crate::sys::{files, process};
use crate::text::escape;

/// How long the assistant waits, in seconds. The hook's own default is a minute less.
const TIMEOUT: u32 = 600;

const PROGRAM: &str = "preflight";

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Assistant {
    Claude,
    Codex,
}

impl Assistant {
    /// From the top of the checkout. Both files have the same shape.
    fn settings_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
        }
    }
}

#[derive(Serialize)]
struct Status {
    assistant: Assistant,
    file: PathBuf,
    installed: bool,
    #[serde(skip)]
    tone: Tone,
}

/// Does what was asked in the current checkout, and reports what is installed afterwards.
pub fn run(request: Request, assistant: Assistant, output: &Output) -> Result<()> {
    let file = Repo::discover()?.root.join(assistant.settings_file());
    let saved = files::read_text(&file)?.unwrap_or_default();
    let settings = Settings::parse(&saved.raw, &file)?;

    let was_installed = !settings.own_handlers().is_empty();
    let installed = match request {
        Request::Install => true,
        Request::Uninstall => false,
        Request::Status => was_installed,
    };

    if installed && !was_installed {
        settings.add(&command()?).ok_or_else(|| misshapen(&file))?;
        files::save(&file, saved.encode(&settings.0.to_string()))?;
    } else if was_installed && !installed {
        settings.remove();
        if settings.is_empty() && !file.is_symlink() {
            files::remove(&file)?;
        } else {
            files::save(&file, saved.encode(&settings.0.to_string()))?;
        }
    }

    let tone = match request {
        Request::Status if !installed => Tone::Caution,
        _ => Tone::Good,
    };
    let status = Status {
        assistant,
        file,
        installed,
        tone,
    };
    output.deliver("hooks", &status, false)
}

/// The file is often shared with colleagues, so it names this binary's path only if it has to.
fn command() -> Result<String> {
    if process::find_program(PROGRAM).is_some() {
        return Ok(format!("{PROGRAM} hook stop"));
    }

    let binary = std::env::current_exe().at("find", Path::new(PROGRAM))?;
    let path = escape::shell(&binary.to_string_lossy());
    Ok(format!("{path} hook stop"))
}

fn misshapen(file: &Path) -> Error {
    let cause = format!(
        "{} does not hold an object with a list at `hooks.Stop`",
        file.display()
    );
    Error::new(cause).hint("mend the file, and try again")
}

/// `hooks.Stop` is a list of groups, each of which has a list of handlers under `hooks`.
struct Settings(CstRootNode);

impl Settings {
    fn parse(json: &str, file: &Path) -> Result<Self> {
        match CstRootNode::parse(json, &ParseOptions::default()) {
            Ok(root) => Ok(Self(root)),
            Err(error) => {
                let cause = format!("{} is not valid JSON: {error}", file.display());
                Err(Error::new(cause).hint("mend the file, and try again"))
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.0.to_string().split_whitespace().collect::<String>() == "{}"
    }

    fn groups(&self) -> Option<CstArray> {
        let events = self.0.object_value()?.object_value("hooks")?;
        events.array_value("Stop")
    }

    /// Each comes with the group that it is in.
    fn own_handlers(&self) -> Vec<(CstNode, CstNode)> {
        let mut found = Vec::new();

        for group in self.groups().iter().flat_map(CstArray::elements) {
            for handler in handlers_of(&group) {
                if command_of(&handler).is_some_and(|command| is_own(&command)) {
                    found.push((group.clone(), handler));
                }
            }
        }
        found
    }

    /// `None` if something else is where an object or the list belongs.
    fn add(&self, command: &str) -> Option<()> {
        let handler = CstInputValue::Object(vec![
            ("type".to_owned(), "command".into()),
            ("command".to_owned(), command.into()),
            (
                "timeout".to_owned(),
                CstInputValue::Number(TIMEOUT.to_string()),
            ),
        ]);
        let handlers = CstInputValue::Array(vec![handler]);

        self.0
            .object_value_or_create()?
            .object_value_or_create("hooks")?
            .array_value_or_create("Stop")?
            .append(CstInputValue::Object(vec![("hooks".to_owned(), handlers)]));
        Some(())
    }

    /// Whatever held nothing but the hook goes with it.
    fn remove(&self) {
        for (group, handler) in self.own_handlers() {
            handler.remove();
            if handlers_of(&group).is_empty() {
                group.remove();
            }
        }

        if let Some(top) = self.0.object_value()
            && let Some(events) = top.object_value("hooks")
        {
            if self.groups().is_some_and(|it| it.elements().is_empty()) {
                remove_key(&events, "Stop");
            }
            if events.properties().is_empty() {
                remove_key(&top, "hooks");
            }
        }
    }
}

fn remove_key(object: &CstObject, key: &str) {
    if let Some(property) = object.get(key) {
        property.remove();
    }
}

fn handlers_of(group: &CstNode) -> Vec<CstNode> {
    let list = group.as_object().and_then(|it| it.array_value("hooks"));
    list.map(|list| list.elements()).unwrap_or_default()
}

fn command_of(handler: &CstNode) -> Option<String> {
    let value = handler.as_object()?.get("command")?.value()?;
    value.as_string_lit()?.decoded_value().ok()
}

/// A command line that does more than call the hook is the user's own.
fn is_own(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let [program, first, second, flags @ ..] = &words[..] else {
        return false;
    };

    let is_plain = |word: &String| !word.contains([';', '&', '|']);
    program.contains(PROGRAM) && first == "hook" && second == "stop" && flags.iter().all(is_plain)
}

impl Presentable for Status {
    fn document(&self) -> Document {
        let words = if self.installed {
            "The stop hook is installed in "
        } else {
            "The stop hook is not installed in "
        };
        let line = text(words).code(self.assistant.settings_file());

        let mut document = Document::default();
        document.push(Block::Headline(self.tone, line));

        if self.installed && matches!(self.assistant, Assistant::Codex) {
            let advice = "Codex skips a hook until you have trusted it, with its command `/hooks`.";
            document.push(Block::Paragraph(prose(advice)));
        }
        document
    }

    fn cases(&self) -> Vec<Case> {
        let result = if self.installed {
            CaseResult::Passed
        } else {
            CaseResult::Skipped {
                kind: "not_installed".to_owned(),
                message: String::new(),
            }
        };

        vec![Case::new("hooks", "stop", result)]
    }
}
