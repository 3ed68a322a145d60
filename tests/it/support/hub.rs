//! A GitHub with state, on the loopback address: a bare repository with pull refs, and the REST calls.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::{Files, Folder};

pub const TOKEN: &str = "a-token-for-the-fake-only";
const PREFIX: &str = "/api/v3/repos/acme/lending";

#[derive(Clone)]
pub enum Fault {
    Status(u16, Vec<(&'static str, String)>),
    /// The call takes effect, and the reply is a server error.
    ErrorAfterEffect,
    Hang,
    NotJson,
}

#[derive(Default)]
pub struct State {
    pub pulls: Vec<Value>,
    pub statuses: Vec<Value>,
    pub checks: Vec<Value>,
    pub comments: Vec<Value>,
    /// "METHOD path" of each call.
    pub calls: Vec<String>,
    /// Each answers the next call whose "METHOD path" starts with its text.
    pub faults: VecDeque<(&'static str, Fault)>,
    pub is_read_only: bool,
    pub page_size: usize,
    /// Where the links to further pages point.
    pub link_origin: String,
    hanging: Vec<tiny_http::Request>,
    origin: std::path::PathBuf,
}

pub struct Hub {
    /// A clone with the variables that point to this server.
    pub repo: Folder,
    pub address: String,
    origin: String,
    state: Arc<Mutex<State>>,
    server: Arc<tiny_http::Server>,
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Hub {
    pub fn new(repo: Folder) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (address, origin) = (
            format!("http://{}", server.server_addr()),
            repo.add_origin(),
        );
        let state = Arc::new(Mutex::new(State {
            page_size: 100,
            link_origin: address.clone(),
            origin: origin["file://".len()..].into(),
            ..State::default()
        }));
        let (requests, shared) = (server.clone(), state.clone());
        std::thread::spawn(move || {
            requests
                .incoming_requests()
                .for_each(|request| shared.lock().unwrap().serve(request))
        });
        let repo = repo
            .with("GITHUB_API_URL", format!("{address}/api/v3"))
            .with("GITHUB_REPOSITORY", "acme/lending")
            .with("GITHUB_TOKEN", format!("{TOKEN}\n"));
        Self {
            repo,
            address,
            origin,
            state,
            server,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn fail(&self, call: &'static str, fault: Fault, times: usize) {
        self.state()
            .faults
            .extend(std::iter::repeat_n((call, fault), times));
    }

    /// Opens a pull request from the branch `topic-N`, and gives N.
    pub fn open(&self, files: Files) -> usize {
        let number = self.state().pulls.len() + 1;
        let head = self.repo.branch(&format!("topic-{number}"), files);
        self.repo.git(&[
            "push",
            "-q",
            "--no-verify",
            "origin",
            &format!("{head}:refs/pull/{number}/head"),
        ]);
        self.announce(number, &head);
        number
    }

    /// Lists a pull request whose ref is pushed already.
    pub fn announce(&self, number: usize, head: &str) {
        let repo = json!({"full_name": "acme/lending"});
        self.state().pulls.push(json!({
            "number": number, "title": format!("Topic {number}"), "labels": [], "user": null, "author_association": "MEMBER",
            "updated_at": format!("2026-01-01T00:{:02}:00Z", number % 60),
            "head": {"ref": format!("topic-{number}"), "sha": head, "repo": repo},
            "base": {"ref": "main", "sha": "0".repeat(40), "repo": repo},
        }));
    }

    pub fn edit(&self, number: usize, edit: impl FnOnce(&mut Value)) {
        edit(&mut self.state().pulls[number - 1]);
    }

    pub fn make_fork(&self, number: usize, association: &str) {
        self.edit(number, |pull| {
            (pull["head"]["repo"], pull["author_association"]) =
                (json!({"full_name": "stranger/lending"}), association.into())
        });
    }

    pub fn head(&self, number: usize) -> String {
        self.state().pulls[number - 1]["head"]["sha"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The states posted on a pull request's head, oldest first.
    pub fn states(&self, number: usize) -> Vec<String> {
        let head = self.head(number);
        self.state()
            .statuses
            .iter()
            .filter(|status| status["sha"] == head)
            .map(|status| status["state"].as_str().unwrap().to_owned())
            .collect()
    }

    /// A workflow job, in a detached checkout of depth 1.
    pub fn job(&self, event_name: &str, event: &Value, reference: &str) -> Folder {
        let temp = self.repo.beside(&format!("job-{}", fastrand::u32(..)));
        temp.write(&[
            ("event.json", &event.to_string()),
            ("output", ""),
            ("summary.md", ""),
        ]);
        let job = temp.at("lending").init();
        job.git(&["remote", "add", "origin", &self.origin]);
        job.git(&["fetch", "-q", "--depth=1", "origin", reference]);
        job.git(&["checkout", "-q", "--detach", "FETCH_HEAD"]);
        let files = [
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_STEP_SUMMARY", "summary.md"),
            ("RUNNER_TEMP", ""),
        ];
        let job = files.iter().fold(job, |job, (name, file)| {
            job.with(name, temp.path.join(file))
        });
        job.with("GITHUB_ACTIONS", "true")
            .with("GITHUB_EVENT_NAME", event_name)
            .with("GITHUB_REF", reference)
    }

    pub fn pull_event(&self, number: usize) -> Value {
        json!({"number": number, "pull_request": self.state().pulls[number - 1]})
    }

    pub fn pull_job(&self, number: usize) -> Folder {
        self.job(
            "pull_request",
            &self.pull_event(number),
            &format!("refs/pull/{number}/head"),
        )
    }

    pub fn push_job(&self) -> Folder {
        self.job(
            "push",
            &json!({"ref": "refs/heads/main"}),
            "refs/heads/main",
        )
    }
}

impl Folder {
    /// An output of the job's step.
    pub fn output(&self, name: &str) -> String {
        self.read("../output")
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(&format!("{name}=")))
            .unwrap()
            .to_owned()
    }
}

type Answer = (u16, Vec<(&'static str, String)>, Value);

impl State {
    fn serve(&mut self, mut request: tiny_http::Request) {
        let url = url::Url::parse(&format!("http://fake{}", request.url())).unwrap();
        let call = format!(
            "{} {}",
            request.method(),
            url.path().strip_prefix(PREFIX).unwrap_or("elsewhere")
        );
        let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
        let is_authorized = request.headers().iter().any(|header| {
            header.field.equiv("Authorization") && header.value == format!("Bearer {TOKEN}")
        });
        self.calls.push(call.clone());
        let fault = self
            .faults
            .iter()
            .position(|(start, _)| call.starts_with(start))
            .and_then(|at| self.faults.remove(at));
        let (status, headers, reply) = match fault.map(|(_, fault)| fault) {
            Some(Fault::Hang) => return self.hanging.push(request),
            Some(Fault::NotJson) => {
                return drop(request.respond(tiny_http::Response::from_string(
                    "<html>Sign in to the guest network",
                )));
            }
            Some(Fault::Status(status, headers)) => {
                (status, headers, json!({"message": "Something is wrong"}))
            }
            Some(Fault::ErrorAfterEffect) => (502, self.answer(&call, &url, body).1, Value::Null),
            None if !is_authorized => (401, Vec::new(), json!({"message": "Bad credentials"})),
            None if self.is_read_only && !call.starts_with("GET") => (
                403,
                Vec::new(),
                json!({"message": "Resource not accessible by integration"}),
            ),
            None => self.answer(&call, &url, body),
        };
        let response = tiny_http::Response::from_string(reply.to_string()).with_status_code(status);
        let response = headers
            .into_iter()
            .fold(response, |response, (name, value)| {
                response.with_header(tiny_http::Header::from_bytes(name, value).unwrap())
            });
        let _ = request.respond(response);
    }

    fn answer(&mut self, call: &str, url: &url::Url, mut body: Value) -> Answer {
        let query: HashMap<String, String> = url.query_pairs().into_owned().collect();
        let (ok, invalid) = (
            |reply: Value| (200, Vec::new(), reply),
            (422, Vec::new(), json!({"message": "Validation Failed"})),
        );
        let having = |items: &[Value], key: &str, value: &str| {
            items
                .iter()
                .filter(|item| item[key] == value)
                .cloned()
                .collect::<Vec<_>>()
        };
        match call.split('/').collect::<Vec<_>>()[..] {
            ["GET ", "pulls"] => self.page(
                self.pulls
                    .iter()
                    .filter(|pull| {
                        query
                            .get("base")
                            .is_none_or(|base| pull["base"]["ref"] == **base)
                    })
                    .cloned()
                    .collect(),
                url,
                &query,
            ),
            ["GET ", "pulls", number]
                if let Some(pull) = self.pulls.get(number.parse::<usize>().unwrap() - 1) =>
            {
                ok(pull.clone())
            }
            ["GET ", "git", "ref", "heads", branch] => ok(
                json!({"object": {"sha": std::fs::read_to_string(self.origin.join("refs/heads").join(branch)).unwrap().trim()}}),
            ),
            ["GET ", "commits", sha, "statuses"] => ok(having(&self.statuses, "sha", sha)
                .into_iter()
                .rev()
                .collect()),
            ["GET ", "commits", sha, "check-runs"] => ok(
                json!({"check_runs": having(&self.checks, "head_sha", sha).last().into_iter().collect::<Vec<_>>()}),
            ),
            ["POST ", "statuses", sha] => {
                let description = body["description"].as_str().unwrap();
                if description.chars().count() > 140
                    || description.chars().any(|c| c.len_utf8() == 4)
                {
                    return invalid;
                }
                body["sha"] = sha.into();
                self.statuses.push(body.clone());
                ok(body)
            }
            ["POST ", "check-runs"]
                if body["output"]["annotations"].as_array().unwrap().len() > 50
                    || body["output"]["summary"].as_str().unwrap().len() > 65_535 =>
            {
                invalid
            }
            ["POST ", "check-runs"] => {
                self.checks.push(body.clone());
                ok(body)
            }
            ["GET ", "issues", number, "comments"] => {
                self.page(having(&self.comments, "issue", number), url, &query)
            }
            ["POST ", "issues", number, "comments"] => {
                self.comments.push(json!({"id": self.comments.len(), "issue": number, "body": body["body"], "user": {"login": "github-actions[bot]", "type": "Bot"}}));
                ok(body)
            }
            ["PATCH ", "issues", "comments", id] => {
                self.comments[id.parse::<usize>().unwrap()]["body"] = body["body"].clone();
                ok(body)
            }
            _ => (404, Vec::new(), json!({"message": "Not Found"})),
        }
    }

    fn page(&self, items: Vec<Value>, url: &url::Url, query: &HashMap<String, String>) -> Answer {
        let page: usize = query.get("page").map_or(1, |page| page.parse().unwrap());
        let next = format!(
            "<{}{}?{}&page={}>; rel=\"next\"",
            self.link_origin,
            url.path(),
            url.query().unwrap(),
            page + 1
        );
        let headers = if items.len() > page * self.page_size {
            vec![("Link", next)]
        } else {
            Vec::new()
        };
        (
            200,
            headers,
            items
                .into_iter()
                .skip((page - 1) * self.page_size)
                .take(self.page_size)
                .collect(),
        )
    }
}
