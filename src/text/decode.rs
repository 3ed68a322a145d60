//! Text as people save it: in UTF-8 or, with a byte order mark, in UTF-16; with any line ending.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};

/// A file's text, with what it takes to write it back as it was saved.
#[derive(Debug, Clone, Default)]
pub struct Text {
    /// Without the byte order mark; line endings are untouched.
    pub raw: String,
    /// The encoding that the file's byte order mark named, if it had one.
    marked_as: Option<&'static Encoding>,
}

impl Text {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        // This obeys a byte order mark, and removes it.
        let (raw, encoding, is_malformed) = UTF_8.decode(bytes);

        if is_malformed {
            return Err(not_text(describe_malformed(bytes, encoding)));
        }
        if raw.contains('\0') {
            return Err(not_text(
                "it holds NUL bytes, so it is not text, or is UTF-16 without a byte order mark",
            ));
        }

        Ok(Self {
            raw: raw.into_owned(),
            marked_as: Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
        })
    }

    /// The text with `\n` for every line ending.
    pub fn normalized(&self) -> String {
        self.raw.replace("\r\n", "\n").replace('\r', "\n")
    }

    /// New text, with the line ending of this file's first line.
    pub fn with_own_endings(&self, text: &str) -> String {
        text.replace('\n', self.line_ending())
    }

    fn line_ending(&self) -> &'static str {
        let first_line_end = self.raw.find(['\r', '\n']).unwrap_or(self.raw.len());
        let rest = &self.raw[first_line_end..];

        if rest.starts_with("\r\n") {
            "\r\n"
        } else if rest.starts_with('\r') {
            "\r"
        } else {
            "\n"
        }
    }

    /// New content, in this file's encoding. encoding_rs cannot write UTF-16.
    pub fn encode(&self, raw: &str) -> Vec<u8> {
        let Some(encoding) = self.marked_as else {
            return raw.as_bytes().to_vec();
        };

        let marked = format!("\u{FEFF}{raw}");
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        }
    }
}

fn describe_malformed(bytes: &[u8], encoding: &'static Encoding) -> String {
    if encoding != UTF_8 {
        return "it starts as UTF-16 but is damaged".to_owned();
    }

    let valid_part = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let line = 1 + valid_part.iter().filter(|byte| **byte == b'\n').count();
    format!("line {line} is not UTF-8")
}

fn not_text(cause: impl Into<String>) -> Error {
    Error::new(cause).hint("save the file as UTF-8")
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn a_file_that_is_not_text_is_refused_with_the_cause() {
        for (bytes, cause) in [
            (&b"a\ncaf\xe9"[..], "line 2 is not UTF-8"),
            (b"\xff\xfea\0b", "UTF-16 but is damaged"),
            (b"a\0b\0", "UTF-16 without a byte order mark"),
        ] {
            let message = Text::decode(bytes).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
