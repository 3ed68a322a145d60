//! The HTTP side of the fake GitHub: the token, permissions, the rate limit and planned faults.

use std::sync::Mutex;

use tiny_http::{Header, Request, Response, Server};
use url::Url;

use super::api::{self, Call, Reply};
use super::state::{Fault, State};

pub const TOKEN: &str = "a-token-for-the-fake-only";

const REPOSITORY_PATH: &str = "/api/v3/repos/acme/lending";
const FORMER_NAME: &str = "/acme/library/";

/// Answers requests until the server is unblocked.
pub fn serve(server: &Server, state: &Mutex<State>) {
    // A request that is dropped gets an automatic reply, so those that must hang are kept.
    let mut hanging = Vec::new();

    for mut request in server.incoming_requests() {
        let call = read_call(&mut request);
        let reply = reply_to(&call, has_token(&request), &mut state.lock().unwrap());

        match reply {
            Some(reply) => send(request, reply),
            None => hanging.push(request),
        }
    }
}

fn read_call(request: &mut Request) -> Call {
    let url = Url::parse(&format!("http://fake{}", request.url())).unwrap();
    let path = url.path().strip_prefix(REPOSITORY_PATH);

    Call {
        method: request.method().to_string(),
        path: path.unwrap_or("elsewhere").to_owned(),
        body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
        url,
    }
}

fn has_token(request: &Request) -> bool {
    let expected = format!("Bearer {TOKEN}");

    request
        .headers()
        .iter()
        .any(|header| header.field.equiv("Authorization") && header.value == expected)
}

/// Gives `None` for a call that is to hang.
fn reply_to(call: &Call, has_token: bool, state: &mut State) -> Option<Reply> {
    let summary = format!("{} {}", call.method, call.path);
    let fault = state.take_fault_for(&summary);
    state.calls.push(summary);

    if let Some(fault) = fault {
        return faulty_reply(fault, call, state);
    }
    if call.url.path().contains(FORMER_NAME) {
        return Some(redirect_to_new_name(call, state));
    }
    if !has_token {
        return Some(Reply::error(401, "Bad credentials"));
    }
    if state.is_read_only && call.method != "GET" {
        return Some(Reply::error(403, "Resource not accessible by integration"));
    }

    Some(answer_within_limit(call, state))
}

fn redirect_to_new_name(call: &Call, state: &State) -> Reply {
    let path = call.url[url::Position::BeforePath..].replace(FORMER_NAME, "/acme/lending/");
    let status = if call.method == "GET" { 301 } else { 307 };

    Reply {
        headers: vec![("Location", format!("{}{path}", state.link_origin))],
        ..Reply::error(status, "Moved Permanently")
    }
}

/// Every reply says how many requests are left, and that more come in half an hour.
fn answer_within_limit(call: &Call, state: &mut State) -> Reply {
    let Some(left) = state.requests_left else {
        return api::answer(call, state);
    };

    let mut reply = if left == 0 {
        state.refused_requests += 1;
        Reply::error(403, "API rate limit exceeded")
    } else {
        api::answer(call, state)
    };

    let left = left.saturating_sub(1);
    state.requests_left = Some(left);
    let reset = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 1800;
    reply
        .headers
        .push(("x-ratelimit-remaining", left.to_string()));
    reply.headers.push(("x-ratelimit-reset", reset.to_string()));
    reply
}

fn faulty_reply(fault: Fault, call: &Call, state: &mut State) -> Option<Reply> {
    match fault {
        Fault::Hang => None,
        Fault::NotJson => Some(Reply::new(200, "<html>Sign in to the guest network")),
        Fault::Status(status, headers) => Some(Reply {
            headers,
            ..Reply::error(status, "Something is wrong")
        }),
        Fault::ErrorAfterEffect => {
            api::answer(call, state);
            Some(Reply::new(502, "null"))
        }
    }
}

fn send(request: Request, reply: Reply) {
    let mut response = Response::from_string(reply.body).with_status_code(reply.status);
    for (name, value) in reply.headers {
        response.add_header(Header::from_bytes(name, value).unwrap());
    }

    // The client may have given up waiting, which some tests intend.
    let _ = request.respond(response);
}
