//! Counts and lists for use in sentences.

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 {
        format!("1 {noun}")
    } else {
        format!("{number} {noun}s")
    }
}

/// The first few items, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    let list = shown.join(", ");

    match items.len() - shown.len() {
        0 => list,
        left_out => format!("{list} and {left_out} more"),
    }
}
