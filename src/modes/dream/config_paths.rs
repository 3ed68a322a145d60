//! Finds the paths in `.github/config/*.json` that name a missing file in `.github/`.

use std::path::Path;
use std::sync::LazyLock;

use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use regex::Regex;

use super::issue::{Check, Issue};
use super::{reading, targets};
use crate::sys::files;
use crate::text::{outline, pattern};

const CONFIG_FOLDER: &str = ".github/config";

/// Editors allow comments and trailing commas in their settings, but nothing else beyond JSON.
const SETTINGS_SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// One path in `.github/` that has a file ending.
static GITHUB_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\./)?\.github/[^\n,;|]*[^/\s]\.[A-Za-z0-9]{1,8}$"));

pub fn check(root: &Path) -> Vec<Issue> {
    let mut issues = Vec::new();

    for path in files::children(&root.join(CONFIG_FOLDER)) {
        let name = files::name_of(&path);
        if !name.to_lowercase().ends_with(".json") {
            continue;
        }

        let file = format!("{CONFIG_FOLDER}/{name}");
        match reading::read_text(root, &file) {
            Ok(text) => issues.extend(check_file(root, &file, &text.normalized())),
            Err(unreadable) => issues.push(*unreadable),
        }
    }

    issues
}

fn check_file(root: &Path, file: &str, json: &str) -> Vec<Issue> {
    let with_tokens = CollectOptions {
        comments: CommentCollectionStrategy::Off,
        tokens: true,
    };
    let parsed = match jsonc_parser::parse_to_ast(json, &with_tokens, &SETTINGS_SYNTAX) {
        Ok(parsed) => parsed,
        Err(error) => return vec![invalid_json(file, &error.to_string())],
    };
    if parsed.value.is_none() {
        return vec![invalid_json(file, "it holds no value")];
    }

    // A path may be a key as well as a value, so every string is looked at.
    let mut issues = Vec::new();
    for found in parsed.tokens.unwrap_or_default() {
        if let Token::String(target) = found.token
            && names_missing_file(root, &target)
        {
            let issue = Issue::new(
                Check::BrokenReference,
                file,
                format!("`{target}` does not exist"),
            )
            .at_line(outline::line_at(json, found.range.start))
            .with_target(target);
            issues.push(issue);
        }
    }
    issues
}

fn invalid_json(file: &str, cause: &str) -> Issue {
    Issue::new(
        Check::Unreadable,
        file,
        format!("is not valid JSON: {cause}"),
    )
}

fn names_missing_file(root: &Path, text: &str) -> bool {
    let path = targets::path_part(text);
    if !GITHUB_FILE.is_match(path) || !targets::is_local_path(path) {
        return false;
    }

    // The text may be a command or a sentence that only starts with a path.
    if let Some((first_word, _)) = path.split_once(' ')
        && root.join(first_word).exists()
    {
        return false;
    }

    !root.join(path).exists()
}
