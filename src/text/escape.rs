//! Keeps text from tests, branches and files from becoming markup or commands.

/// Control characters, and those that reorder the text around them.
fn is_invisible(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Spells out the characters that a terminal would obey and XML forbids.
pub fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\0'..='\u{FF}' if is_invisible(c) => out.push_str(&format!("\\x{:02x}", u32::from(c))),
            _ if is_invisible(c) => out.extend(c.escape_unicode()),
            _ => out.push(c),
        }
    }
    out
}

pub fn one_line(text: &str) -> String {
    visible(text).replace(['\n', '\t'], " ")
}

/// Safe on a terminal, and in a GitHub Actions log, which obeys `::` at a line's start and `##[` anywhere.
pub fn terminal(text: &str) -> String {
    let defuse = |line: &str| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.to_owned()
        }
    };
    visible(text)
        .replace("##[", "## [")
        .split('\n')
        .map(defuse)
        .collect::<Vec<_>>()
        .join("\n")
}

/// The same JSON value, spelled so that neither a terminal nor an Actions log obeys it.
pub fn json(document: &str) -> String {
    let mut out = String::with_capacity(document.len());
    for c in document.chars() {
        if is_invisible(c) {
            out.push_str(&format!("\\u{:04x}", u32::from(c)))
        } else {
            out.push(c)
        }
    }
    out.replace("##[", "#\\u0023[")
}

/// Inline GitHub-flavoured markdown that shows the text, and links or mentions nothing.
pub fn markdown(text: &str) -> String {
    let chars: Vec<char> = one_line(text).chars().collect();
    let mut out = String::with_capacity(text.len());
    for (at, &c) in chars.iter().enumerate() {
        let (before, next) = (&chars[..at], chars.get(at + 1).copied());
        let in_word = before.last().is_some_and(|c| c.is_alphanumeric())
            && next.is_some_and(char::is_alphanumeric);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '#' => true,
            '_' => !in_word,
            ':' => next.is_some_and(|next| next == '/' || next.is_ascii_alphabetic()),
            '-' | '+' | '=' => before.iter().all(|c| *c == ' '),
            '.' | ')' => {
                let starts_list = at <= 12
                    && before.iter().all(|c| c.is_ascii_digit() || *c == ' ')
                    && next.is_none_or(|next| next == ' ');
                starts_list || before.ends_with(&['w', 'w', 'w'])
            }
            _ => false,
        };
        if is_markup {
            out.push('\\');
        }
        out.push(c);
        if c == '@' {
            out.push_str("&#8203;");
        }
    }
    out
}

fn fence_for(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub fn markdown_code(text: &str) -> String {
    let text = one_line(text);
    if text.trim().is_empty() {
        return text;
    }
    let fence = fence_for(&text, 1);
    let pad = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub fn markdown_block(language: &str, text: &str) -> String {
    let text = visible(text);
    let fence = fence_for(&text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// One word of a POSIX shell command.
pub fn shell(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "_-./:@%+,=".contains(c));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    words
        .iter()
        .map(|word| shell(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}
