//! A child's command line as `-vv` shows it, without any credentials.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{self, escape};

const LONGEST_LINE: usize = 1000;

/// The user name is masked too, because a token is often given in its place.
static URL_CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"://[^/\s]*@"));
static URL_TOKEN: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)([?&]\w*token=)[^&\s]+"));
static AUTHORIZATION: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)(authorization:).*"));

/// Each word is masked before it is quoted or cut, either of which could hide a credential's form.
pub fn describe(words: &[String], tokens: &[String]) -> String {
    let masked: Vec<String> = words.iter().map(|word| mask(word, tokens)).collect();
    text::shorten(&escape::shell_line(&masked), LONGEST_LINE)
}

/// Replaces the tokens, the credentials in URLs and authorization headers with `***`.
pub fn mask(word: &str, tokens: &[String]) -> String {
    let mut word = word.to_owned();
    for token in tokens {
        word = word.replace(token, "***");
    }

    let word = URL_CREDENTIALS.replace_all(&word, "://***@");
    let word = URL_TOKEN.replace_all(&word, "${1}***");
    AUTHORIZATION.replace_all(&word, "${1} ***").into_owned()
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn credentials_are_masked() {
        let tokens = ["s3cret-token".to_owned()];
        for (word, shown) in [
            (
                "https://me:p@ss@example.com/a@b",
                "https://***@example.com/a@b",
            ),
            (
                "https://example.com/?access_token=x&a=b",
                "https://example.com/?access_token=***&a=b",
            ),
            (
                "http.extraheader=AUTHORIZATION: basic eDp5",
                "http.extraheader=AUTHORIZATION: ***",
            ),
            ("TOKEN=s3cret-token", "TOKEN=***"),
            ("main@{1}", "main@{1}"),
        ] {
            assert_eq!(mask(word, &tokens), shown);
        }
    }
}
