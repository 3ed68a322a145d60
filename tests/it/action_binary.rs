//! How the Action gets and calls its binary. The server is a folder, which curl and git both read
//! by `file://`.

use crate::support::{Folder, Ran};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ci/action-binary");
const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

const MAKE_RELEASE: &str = r#"
archive=preflight-$(uname -s)-$(uname -m | sed s/aarch64/arm64/).tar.gz
tar -czf "$archive" preflight
if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi >SHA256SUMS
"#;

struct Server {
    repo: Folder,
    release: Folder,
}

impl Server {
    /// A repository whose only commit is tagged and has a release.
    fn new() -> Self {
        let repo = Folder::new().beside("server/acme/preflight").init();
        repo.commit(&[]);
        repo.git(&["tag", "-a", TAG, "-m", "A release"]);

        let release = repo.at(format!("releases/download/{TAG}"));
        release.write(&[("preflight", "the binary")]);
        release.run("sh", &["-ec", MAKE_RELEASE]).exits(0);
        Self { repo, release }
    }

    fn find(&self, reference: &str) -> (Ran, Folder) {
        let runner = self.repo.beside(&format!("runner-{}", fastrand::u32(..)));
        let server = format!("file://{}", self.repo.outside("server").display());

        let ran = runner
            .with("BINARY", "")
            .with("ACTION_REPOSITORY", "acme/preflight")
            .with("ACTION_REF", reference)
            .with("GITHUB_SERVER_URL", server)
            .with("GITHUB_OUTPUT", runner.path.join("output"))
            .with("GITHUB_RUN_ID", "1")
            .with("RUNNER_TEMP", &runner.path)
            .with("RUNNER_OS", "Linux")
            .with("RUNNER_ARCH", "X64")
            .run(SCRIPT, &["find"]);
        (ran, runner)
    }

    fn builds(&self, reference: &str) -> bool {
        let (ran, runner) = self.find(reference);
        ran.exits(0);

        let builds = runner.read("output").contains("build=true");
        assert_eq!(runner.has("preflight-bin/preflight"), !builds);
        builds
    }
}

#[test]
fn the_release_serves_its_tag_and_its_commit_and_no_other() {
    let server = Server::new();
    let tagged = server.repo.git(&["rev-parse", "HEAD"]);
    let later = server.repo.commit(&[]);

    assert!(!server.builds(TAG));
    assert!(!server.builds(&tagged));
    assert!(server.builds(&later));
}

#[test]
fn a_login_page_leads_to_a_build_and_a_wrong_checksum_does_not() {
    let server = Server::new();

    server
        .release
        .write(&[("SHA256SUMS", "\n<!DOCTYPE html><title>Sign in</title>")]);
    assert!(server.builds(TAG));

    server
        .release
        .write(&[("SHA256SUMS", "0123  something else\n")]);
    server
        .find(TAG)
        .0
        .exits(2)
        .says("does not match its checksum");
}

#[test]
fn the_channels_may_be_listed_in_any_usual_way() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/ci/action-run");
    let runner = Folder::new()
        .with("PREFLIGHT_ACTION_BINARY", "echo")
        .with("PREFLIGHT_ACTION_MODE", "gate")
        .with("PREFLIGHT_ACTION_PYTHON", "")
        .with("PREFLIGHT_ACTION_ARGS", "");

    for list in ["status, check", "status check", "status\ncheck\n"] {
        let ran = runner
            .with("PREFLIGHT_ACTION_PUBLISH", list)
            .run(script, &[]);
        assert_eq!(ran.out, "action --args= -- ci --publish=status,check\n");
    }
}
