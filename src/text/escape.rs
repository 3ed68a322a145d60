//! Keeps text from tests, branches and files from becoming markup or commands.

/// After a mention's `@`, this keeps GitHub from notifying anybody.
const ZERO_WIDTH_SPACE: &str = "&#8203;";

/// Markdown allows three spaces and nine digits before the dot of a numbered list.
const LONGEST_LIST_NUMBER: usize = 12;

fn is_invisible(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        // These reorder the text around them.
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => true,
        // These separate lines and paragraphs.
        '\u{2028}' | '\u{2029}' => true,
        // XML forbids these.
        '\u{FFFE}' | '\u{FFFF}' => true,
        _ => c.is_control(),
    }
}

/// Spells out the characters that a terminal would obey and XML forbids.
pub fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());

    for c in text.replace("\r\n", "\n").chars() {
        if !is_invisible(c) {
            out.push(c);
        } else if let Ok(byte) = u8::try_from(c) {
            out.push_str(&format!("\\x{byte:02x}"));
        } else {
            out.extend(c.escape_unicode());
        }
    }
    out
}

/// Like [`visible`], with spaces for line breaks and tabs.
pub fn one_line(text: &str) -> String {
    visible(text).replace(['\n', '\t'], " ")
}

/// Safe on a terminal, and in a GitHub Actions log. The log takes `::` at the start of a line, and
/// `##[` anywhere, for a command.
pub fn terminal(text: &str) -> String {
    let text = visible(text).replace("##[", "## [");

    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with("::") {
            out.push_str(&line.replacen("::", ": :", 1));
        } else {
            out.push_str(line);
        }
    }
    out
}

/// The same JSON value, spelled so that neither a terminal nor an Actions log obeys it.
pub fn json(document: &str) -> String {
    let mut out = String::with_capacity(document.len());
    for c in document.chars() {
        if is_invisible(c) {
            out.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            out.push(c);
        }
    }

    out.replace("##[", "#\\u0023[")
}

/// Inline GitHub-flavoured markdown that shows the text, and links or mentions nothing.
pub fn markdown(text: &str) -> String {
    let chars: Vec<char> = one_line(text).chars().collect();

    let mut out = String::with_capacity(text.len());
    for (index, &c) in chars.iter().enumerate() {
        let next = chars.get(index + 1).copied();
        if is_markup(&chars[..index], c, next) {
            out.push('\\');
        }

        out.push(c);
        if c == '@' {
            out.push_str(ZERO_WIDTH_SPACE);
        }
    }
    out
}

/// Some characters have a meaning only in certain places, and are left readable elsewhere.
fn is_markup(before: &[char], c: char, next: Option<char>) -> bool {
    match c {
        '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '#' => true,
        // Inside a word, an underscore does not start emphasis.
        '_' => {
            let follows_letter = before.last().is_some_and(|c| c.is_alphanumeric());
            let precedes_letter = next.is_some_and(char::is_alphanumeric);
            !(follows_letter && precedes_letter)
        }
        // A colon can be part of a URL or start an emoji.
        ':' => next.is_some_and(|next| next == '/' || next.is_ascii_alphabetic()),
        // At the start of a line, these begin a list or underline a heading.
        '-' | '+' | '=' => before.iter().all(|c| *c == ' '),
        // These end the number of a list item, and GitHub makes a link of `www.`.
        '.' | ')' => {
            let ends_word = next.is_none_or(|next| next == ' ');
            (is_list_number(before) && ends_word) || before.ends_with(&['w', 'w', 'w'])
        }
        _ => false,
    }
}

fn is_list_number(chars: &[char]) -> bool {
    chars.len() <= LONGEST_LIST_NUMBER
        && chars.last().is_some_and(char::is_ascii_digit)
        && chars.iter().all(|c| c.is_ascii_digit() || *c == ' ')
}

/// A run of backticks that is longer than any in the text.
fn fence_for(text: &str, at_least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest_run + 1))
}

/// Inline code in markdown.
pub fn markdown_code(text: &str) -> String {
    let text = one_line(text);
    if text.trim().is_empty() {
        return text;
    }

    // Markdown strips one space from each end. Padding protects the text's own spaces, and keeps
    // its backticks apart from the fence.
    let fence = fence_for(&text, 1);
    if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) {
        format!("{fence} {text} {fence}")
    } else {
        format!("{fence}{text}{fence}")
    }
}

/// A fenced code block in markdown.
pub fn markdown_block(language: &str, text: &str) -> String {
    let text = visible(text);
    let fence = fence_for(&text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// One word of a POSIX shell command.
pub fn shell(word: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || "_-./:@%+,=".contains(c);
    if !word.is_empty() && word.chars().all(is_safe) {
        return word.to_owned();
    }

    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A shell command that runs `command` in a folder, which is empty for the current one.
pub fn shell_in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        return command.to_owned();
    }
    format!("(cd {} && {command})", shell(folder))
}

/// A quoted YAML scalar. JSON's strings are valid YAML.
pub fn yaml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A POSIX shell command made of these words.
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| shell(word.as_ref())).collect();
    quoted.join(" ")
}
