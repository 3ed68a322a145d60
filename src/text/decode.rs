//! Text as people save it: with a BOM, in UTF-16, with any line ending.

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Encoding {
    #[default]
    Utf8,
    Utf16Little,
    Utf16Big,
}

/// A file's text, with what it takes to write it back as it was saved.
#[derive(Debug, Clone, Default)]
pub struct Text {
    /// Without the BOM; line endings are untouched.
    pub raw: String,
    encoding: Encoding,
    has_bom: bool,
}

impl Text {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (encoding, body) = match bytes {
            [0xEF, 0xBB, 0xBF, body @ ..] => (Encoding::Utf8, body),
            [0xFF, 0xFE, body @ ..] => (Encoding::Utf16Little, body),
            [0xFE, 0xFF, body @ ..] => (Encoding::Utf16Big, body),
            [1..=0x7F, 0, ..] => (Encoding::Utf16Little, bytes),
            [0, 1..=0x7F, ..] => (Encoding::Utf16Big, bytes),
            _ => (Encoding::Utf8, bytes),
        };
        let raw = match encoding {
            Encoding::Utf8 => String::from_utf8(body.to_vec()).map_err(|error| {
                let line = 1 + body[..error.utf8_error().valid_up_to()]
                    .iter()
                    .filter(|byte| **byte == b'\n')
                    .count();
                format!("line {line} is not UTF-8")
            }),
            Encoding::Utf16Little => utf16(body, u16::from_le_bytes),
            Encoding::Utf16Big => utf16(body, u16::from_be_bytes),
        };
        let raw = raw.and_then(|raw| {
            if raw.contains('\0') {
                Err("it holds NUL bytes, so it is not text".into())
            } else {
                Ok(raw)
            }
        });
        let raw = raw.map_err(|cause| Error::new(cause).hint("save the file as UTF-8"))?;
        Ok(Self {
            raw,
            encoding,
            has_bom: body.len() < bytes.len(),
        })
    }

    /// The text with `\n` for every line ending.
    pub fn normalized(&self) -> String {
        self.raw.replace("\r\n", "\n").replace('\r', "\n")
    }

    /// New text, with this file's line ending.
    pub fn with_own_endings(&self, text: &str) -> String {
        match self.raw.find(['\r', '\n']).map(|at| &self.raw[at..]) {
            Some(rest) if rest.starts_with("\r\n") => text.replace('\n', "\r\n"),
            Some(rest) if rest.starts_with('\r') => text.replace('\n', "\r"),
            _ => text.to_owned(),
        }
    }

    /// New content, in this file's encoding.
    pub fn encode(&self, raw: &str) -> Vec<u8> {
        let text = if self.has_bom {
            format!("\u{FEFF}{raw}")
        } else {
            raw.to_owned()
        };
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Little => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Big => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> std::result::Result<String, String> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let text = char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<std::result::Result<String, _>>();
    text.ok()
        .filter(|_| odd.is_empty())
        .ok_or_else(|| "it starts as UTF-16 but is damaged".to_owned())
}
