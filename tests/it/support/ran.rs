//! What a finished program printed, with assertions that can be chained.

use std::fmt;
use std::process::Output;

use serde_json::Value;

pub struct Ran {
    /// The exit code, or -1 if a signal ended the program.
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl fmt::Debug for Ran {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "exit {}\n{}\n{}", self.code, self.out, self.err)
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:?}");
        self
    }

    /// Expects these words on stdout or stderr.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let is_said = self.out.contains(words) || self.err.contains(words);

        assert!(is_said, "expected {words:?} in {self:?}");
        self
    }

    /// Expects exit code 2, with this cause and a next step on stderr.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        assert_eq!(self.code, 2, "{self:?}");
        assert!(self.err.contains(cause), "expected {cause:?} in {self:?}");
        assert!(self.err.contains("next: "), "no next step in {self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.out) {
            Ok(json) => json,
            Err(error) => panic!("no JSON ({error}): {self:?}"),
        }
    }

    #[track_caller]
    pub fn verdict(&self) -> String {
        self.json()["verdict"].as_str().unwrap().to_owned()
    }

    /// Gives "CLASS ID CULPRIT+CULPRIT" for each failure.
    #[track_caller]
    pub fn failures(&self) -> Vec<String> {
        let mut lines = Vec::new();

        for failure in self.json()["failures"].as_array().unwrap() {
            let class = failure["class"].as_str().unwrap();
            let id = failure["id"].as_str().unwrap();
            let culprits = strings(&failure["culprits"]).join("+");

            lines.push(format!("{class} {id} {culprits}").trim_end().to_owned());
        }
        lines
    }

    /// Gives one line for each item of a JSON list: these fields of it, joined by spaces.
    #[track_caller]
    pub fn rows(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let mut rows = Vec::new();

        for item in self.json()[list].as_array().unwrap() {
            let cells: Vec<String> = fields.iter().map(|name| unquoted(&item[name])).collect();
            rows.push(cells.join(" "));
        }
        rows
    }
}

fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The items of a JSON list of strings.
#[track_caller]
pub fn strings(list: &Value) -> Vec<&str> {
    let items = list.as_array().unwrap();

    items.iter().map(|item| item.as_str().unwrap()).collect()
}
