//! SIGKILL at random moments and a disk that takes no more: the next run works, and nothing is lost or left behind.

use std::time::{Duration, Instant};

use crate::support::library::*;
use crate::support::{BINARY, Ending, Folder, kill};

/// Kills the command again and again, then starves it of disk, then lets it finish.
fn torment(folder: &Folder, args: &[&str], kills: usize, mut after_each: impl FnMut()) {
    kill_at_random_moments(folder, args, kills, &mut after_each);

    let with_full_disk = ["-c", "ulimit -f 0; exec \"$0\" \"$@\"", BINARY];
    let starved = folder.run("sh", &[&with_full_disk, args].concat()).exits(2);
    assert!(!starved.err.contains("panicked"), "{starved:?}");
    after_each();

    // A draft that is still empty is only taken for abandoned after a moment.
    std::thread::sleep(Duration::from_millis(250));
    folder.preflight(args).exits(0);

    let litter: Vec<_> = folder
        .snapshot()
        .into_keys()
        .filter(|path| path.to_string_lossy().contains("preflight-"))
        .collect();
    assert!(litter.is_empty(), "{litter:?}");
}

/// Spreads the kills over the time that the command takes. Only a kill that hits a running process counts.
fn kill_at_random_moments(
    folder: &Folder,
    args: &[&str],
    kills: usize,
    after_each: &mut impl FnMut(),
) {
    let started = Instant::now();
    folder.preflight(args).exits(0);
    let mut longest_delay = started.elapsed();

    let mut rng = fastrand::Rng::with_seed(3);
    let mut hits = 0;
    let mut misses = 0;

    while hits < kills {
        let child = folder.command(BINARY, args).spawn().unwrap();
        std::thread::sleep(longest_delay.mul_f64(rng.f64()));

        match kill(child) {
            Ending::Killed => hits += 1,
            Ending::AlreadyFinished => {
                // The first run is often the slowest, so aim a little earlier from now on.
                longest_delay = longest_delay.mul_f64(0.9);
                misses += 1;
                assert!(misses < 500, "only {hits} kills hit a running process");
            }
        }
        after_each();
    }
}

#[test]
fn the_gate() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.branch("other", &[LONGER_LOANS]);
    let before = repo.snapshot();
    torment(
        &repo,
        &["check", "mine", "--sibling", "other", "--no-cache"],
        12,
        || assert_eq!(repo.snapshot(), before),
    );
}

#[test]
fn the_hooks() {
    let repo = library(&[]);
    repo.script(".git/hooks/pre-push", "echo mine");
    let is_kept = |name: &str| repo.has(name) && repo.read(name).contains("echo mine");
    torment(&repo, &["hooks", "install"], 40, || {
        assert!(is_kept(".git/hooks/pre-push") || is_kept(".git/hooks/pre-push.before-preflight"));
        repo.preflight(&["hooks", "uninstall"]).exits(0);
        assert!(is_kept(".git/hooks/pre-push"));
    });
}

#[test]
fn the_wall() {
    let root = Folder::new();
    root.write(&[
        ("idea/CHARTER.md", ""),
        ("WALL.md", "# Mine\n\n## 2020-01-01\nOld words.\n"),
    ]);
    torment(&root, &["sweep", "--root", "."], 60, || {
        assert!(
            root.read("WALL.md").starts_with("# Mine")
                && root.read("WALL.md").ends_with("Old words.\n")
        )
    });
}

#[test]
fn a_dream_that_repairs() {
    let (root, page) = (Folder::new(), ("AGENTS.md", "Read [this](old.md) first.\n"));
    root.write(&[
        page,
        ("new.md", ""),
        (".preflight.yml", "dream: {renames: {old.md: new.md}}"),
    ]);
    torment(&root, &["dream", "--repair"], 40, || {
        assert_eq!(root.read(page.0).replace("new.md", "old.md"), page.1);
        serde_json::from_str::<serde_json::Value>(&root.read(".github/quality/dream-report.json"))
            .unwrap();
        root.write(&[page]);
    });
}

#[test]
fn the_forestry_state() {
    let root = Folder::new();
    root.write(&[("forestry-state.json", r#"{"notes": "mine"}"#)]);
    torment(&root, &["mycelium", "--update", "mixed"], 60, || {
        assert_eq!(
            root.preflight(&["mycelium", "--json"]).json()["notes"],
            "mine"
        )
    });
}

#[test]
fn a_flood_of_output_is_cut_and_marked() {
    let policy = "pytest: false\ndisciplines: [{name: loud, run: 'test ! -e loud || { yes | head -c 50000000; echo the end; false; }'}]\n";
    let repo = with_change(&[(".preflight.yml", policy)], &[("loud", "")]);
    let failure = repo.check(&[]).exits(1).json()["failures"][0].clone();
    let log = repo.read(failure["log"].as_str().unwrap());
    assert!(
        log.len() < 40 << 20
            && log.contains("output cut at 32 MiB")
            && failure["message"].as_str().unwrap().ends_with("the end")
    );
}
