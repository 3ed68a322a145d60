//! What a test does with the fake GitHub: open pull requests, plan faults and start workflow jobs.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::Server;

use super::server::{self, TOKEN};
use super::state::{Fault, State};
use crate::support::folder::{Files, Folder};

pub struct Hub {
    /// A clone with the variables that point to this server.
    pub repo: Folder,
    pub address: String,
    origin_url: String,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Hub {
    pub fn new(repo: Folder) -> Self {
        let origin_url = repo.add_origin();
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let address = format!("http://{}", server.server_addr());
        let state = Arc::new(Mutex::new(State {
            page_size: 100,
            link_origin: address.clone(),
            bare_repository: repo.origin_path(),
            ..State::default()
        }));

        let shared_server = Arc::clone(&server);
        let shared_state = Arc::clone(&state);
        std::thread::spawn(move || server::serve(&shared_server, &shared_state));

        // The token ends in a newline, as one that was read from a file often does.
        let repo = repo
            .with("GITHUB_API_URL", format!("{address}/api/v3"))
            .with("GITHUB_REPOSITORY", "acme/lending")
            .with("GITHUB_TOKEN", format!("{TOKEN}\n"));

        Self {
            repo,
            address,
            origin_url,
            state,
            server,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Makes the next calls whose "METHOD path" starts with `call` go wrong.
    pub fn fail(&self, call: &'static str, fault: Fault, times: usize) {
        for _ in 0..times {
            self.state().faults.push_back((call, fault.clone()));
        }
    }

    /// Opens a pull request from the branch `topic-N`, and gives N.
    pub fn open(&self, files: Files) -> usize {
        let number = self.state().pulls.len() + 1;
        let head = self.repo.branch(&format!("topic-{number}"), files);

        let refspec = format!("{head}:refs/pull/{number}/head");
        self.repo
            .git(&["push", "-q", "--no-verify", "origin", &refspec]);

        self.announce(number, &head);
        number
    }

    /// Adds a commit to a pull request.
    pub fn push(&self, number: usize, files: Files) {
        self.repo
            .git(&["checkout", "-q", &format!("topic-{number}")]);
        let head = self.repo.commit(files);
        self.repo.git(&["checkout", "-q", "main"]);

        let refspec = format!("+{head}:refs/pull/{number}/head");
        self.repo
            .git(&["push", "-q", "--no-verify", "origin", &refspec]);
        self.edit(number, |pull| pull["head"]["sha"] = json!(head));
    }

    /// Pushes a commit to main.
    pub fn land(&self, files: Files) {
        self.repo.commit(files);
        self.repo
            .git(&["push", "-q", "--no-verify", "origin", "main"]);
    }

    /// Lists a pull request whose ref is pushed already.
    pub fn announce(&self, number: usize, head: &str) {
        let repo = json!({"full_name": "acme/lending"});

        self.state().pulls.push(json!({
            "number": number,
            "title": format!("Topic {number}"),
            "labels": [],
            "user": null,
            "author_association": "MEMBER",
            "updated_at": format!("2026-01-01T00:{:02}:00Z", number % 60),
            "head": {"ref": format!("topic-{number}"), "sha": head, "repo": repo},
            "base": {"ref": "main", "sha": "0".repeat(40), "repo": repo},
        }));
    }

    pub fn edit(&self, number: usize, edit: impl FnOnce(&mut Value)) {
        edit(&mut self.state().pulls[number - 1]);
    }

    /// Makes a pull request come from a fork, whose author has this association with the repository.
    pub fn make_fork(&self, number: usize, association: &str) {
        self.edit(number, |pull| {
            pull["head"]["repo"] = json!({"full_name": "stranger/lending"});
            pull["author_association"] = json!(association);
        });
    }

    pub fn head(&self, number: usize) -> String {
        let pull = &self.state().pulls[number - 1];

        pull["head"]["sha"].as_str().unwrap().to_owned()
    }

    /// The states posted on a pull request's head, oldest first.
    pub fn states(&self, number: usize) -> Vec<String> {
        let head = self.head(number);

        let mut states = Vec::new();
        for status in &self.state().statuses {
            if status["sha"] == head {
                states.push(status["state"].as_str().unwrap().to_owned());
            }
        }
        states
    }

    /// The state and the description of a pull request's newest status.
    pub fn status(&self, number: usize) -> String {
        let head = self.head(number);
        let statuses = &self.state().statuses;
        let newest = statuses
            .iter()
            .rfind(|status| status["sha"] == head)
            .unwrap();

        let [state, description] =
            ["state", "description"].map(|key| newest[key].as_str().unwrap());
        format!("{state} {description}")
    }

    /// A workflow job, in a detached checkout of depth 1.
    pub fn job(&self, event_name: &str, event: &Value, reference: &str) -> Folder {
        let temp = self.repo.beside(&format!("job-{}", fastrand::u32(..)));
        temp.write(&[
            ("event.json", &event.to_string()),
            ("output", ""),
            ("summary.md", ""),
        ]);

        let checkout = temp.at("lending").init();
        checkout.git(&["remote", "add", "origin", &self.origin_url]);
        checkout.git(&["fetch", "-q", "--depth=1", "origin", reference]);
        checkout.git(&["checkout", "-q", "--detach", "FETCH_HEAD"]);

        checkout
            .with("GITHUB_ACTIONS", "true")
            .with("GITHUB_EVENT_NAME", event_name)
            .with("GITHUB_EVENT_PATH", temp.path.join("event.json"))
            .with("GITHUB_OUTPUT", temp.path.join("output"))
            .with("GITHUB_REF", reference)
            .with("GITHUB_STEP_SUMMARY", temp.path.join("summary.md"))
            .with("RUNNER_TEMP", &temp.path)
    }

    pub fn pull_event(&self, number: usize) -> Value {
        json!({"number": number, "pull_request": self.state().pulls[number - 1]})
    }

    pub fn pull_job(&self, number: usize) -> Folder {
        let reference = format!("refs/pull/{number}/head");

        self.job("pull_request", &self.pull_event(number), &reference)
    }

    pub fn push_job(&self) -> Folder {
        let reference = "refs/heads/main";

        self.job("push", &json!({"ref": reference}), reference)
    }
}

impl Folder {
    /// The value that a job's step last gave to this output.
    #[track_caller]
    pub fn output(&self, name: &str) -> String {
        let start = format!("{name}=");

        for line in self.read("../output").lines().rev() {
            if let Some(value) = line.strip_prefix(&start) {
                return value.to_owned();
            }
        }
        panic!("the step has no output named {name}");
    }
}
