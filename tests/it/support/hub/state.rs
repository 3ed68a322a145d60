//! What the fake GitHub holds. Tests read and change it directly.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde_json::Value;

pub type Headers = Vec<(&'static str, String)>;

/// A way in which one call goes wrong.
#[derive(Clone)]
pub enum Fault {
    /// The call has no effect, and the reply has this HTTP status.
    Status(u16, Headers),
    /// The call takes effect, and the reply is a server error.
    ErrorAfterEffect,
    /// No reply ever comes.
    Hang,
    /// The reply is a success with a web page as its body.
    NotJson,
}

#[derive(Default)]
pub struct State {
    pub pulls: Vec<Value>,
    pub statuses: Vec<Value>,
    pub checks: Vec<Value>,
    pub comments: Vec<Value>,
    /// "METHOD path" of each call so far.
    pub calls: Vec<String>,
    /// Each fault answers the next call whose "METHOD path" starts with its text.
    pub faults: VecDeque<(&'static str, Fault)>,
    pub is_read_only: bool,
    /// How many more requests the rate limit allows, if there is one.
    pub requests_left: Option<usize>,
    /// The requests that came after the limit was spent.
    pub refused_requests: usize,
    /// The accounts that have write permission.
    pub writers: Vec<&'static str>,
    pub page_size: usize,
    /// Where the links to further pages point.
    pub link_origin: String,
    pub bare_repository: PathBuf,
}

impl State {
    pub(super) fn take_fault_for(&mut self, call: &str) -> Option<Fault> {
        let position = self
            .faults
            .iter()
            .position(|(start, _)| call.starts_with(start))?;

        let (_, fault) = self.faults.remove(position)?;
        Some(fault)
    }
}
