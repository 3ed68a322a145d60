//! The HTTP side of the fake GitHub: the token, permissions and planned faults.

use std::sync::Mutex;

use tiny_http::{Header, Request, Response, Server};
use url::Url;

use super::api::{self, Call, Reply};
use super::state::{Fault, State};

pub const TOKEN: &str = "a-token-for-the-fake-only";

const REPOSITORY_PATH: &str = "/api/v3/repos/acme/lending";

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
    if !has_token {
        return Some(Reply::error(401, "Bad credentials"));
    }
    if state.is_read_only && call.method != "GET" {
        return Some(Reply::error(403, "Resource not accessible by integration"));
    }

    Some(api::answer(call, state))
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
