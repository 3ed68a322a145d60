//! The ways in which people's editors save the same text.

const BYTE_ORDER_MARK: char = '\u{FEFF}';

pub fn as_people_save(text: &str) -> Vec<Vec<u8>> {
    let with_mark = format!("{BYTE_ORDER_MARK}{text}");
    let with_crlf = text.replace('\n', "\r\n");
    let with_stray_spaces = format!("\n{}\n", text.replace('\n', "  \n"));
    let without_last_newline = text.trim_end().to_owned();

    let mut utf16_little_endian = Vec::new();
    let mut utf16_big_endian = Vec::new();
    for unit in format!("{BYTE_ORDER_MARK}{with_crlf}").encode_utf16() {
        utf16_little_endian.extend(unit.to_le_bytes());
        utf16_big_endian.extend(unit.to_be_bytes());
    }

    vec![
        with_mark.into_bytes(),
        with_crlf.into_bytes(),
        with_stray_spaces.into_bytes(),
        without_last_newline.into_bytes(),
        utf16_little_endian,
        utf16_big_endian,
    ]
}
