//! The global flag `-v`.

use crate::support::hub::{Hub, TOKEN};
use crate::support::library::{HARMLESS, library};

#[test]
fn requests_are_shown_from_the_second_flag_on_and_without_the_token() {
    let hub = Hub::new(library(&[]));
    hub.open(&[HARMLESS]);

    for (command, shows_requests) in [
        ("check --pr 1", false),
        ("-v --pr 1", false),
        ("-vv --pr 1", true),
        ("--verbose check --pr 1 -v", true),
        ("action --args=-vv -- check --pr 1", true),
    ] {
        let words: Vec<&str> = command.split(' ').collect();
        let ran = hub.repo.preflight(&words).exits(0);

        let has_request = ran.err.contains("/pulls/1: HTTP 200");
        assert_eq!(has_request, shows_requests, "{command}: {}", ran.err);
        assert!(!ran.err.contains(TOKEN), "{command}");
    }
}
