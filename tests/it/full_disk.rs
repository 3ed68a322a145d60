//! A full disk is named as such, and is never taken for a change's fault or for an old failure.

use crate::support::library::*;
use crate::support::{BINARY, Folder, Ran};

const FREE_SPACE: &str = "the disk is full";

/// Runs preflight with a disk of its own at `$DISK`, on which this many KiB are free.
fn with_small_disk(repo: &Folder, free: u32, args: &[&str]) -> Ran {
    let script = format!(
        "mount -t tmpfs -o size={}k small \"$DISK\" && echo > \"$DISK/ballast\" && exec \"$@\"",
        free + 4
    );
    let launcher = ["-Urm", "sh", "-c", &script, "sh", BINARY];

    repo.with("DISK", repo.beside("disk").path)
        .run("unshare", &[&launcher, args].concat())
}

#[test]
fn setup_on_a_full_disk_accuses_nobody() {
    let policy = "setup: sh install.sh\npytest: false\ndisciplines: [{name: unit, run: 'true'}]\n";
    let repo = with_change(
        &[(".preflight.yml", policy), ("install.sh", "")],
        &[("install.sh", "echo No space left on device; false")],
    );

    repo.check(&[]).refuses(FREE_SPACE);
}

#[test]
fn a_test_that_only_acts_out_a_full_disk_is_judged_as_usual() {
    let test = "def test_save():\n    raise OSError(28, 'No space left on device')\n";
    let repo = with_change(&[], &[("tests/test_save.py", test)]);

    assert_eq!(repo.check(&[]).verdict(), "pure_warrior_bug");
}

#[test]
#[ignore = "mounts a small disk, which needs Linux's user namespaces"]
fn tests_that_fill_the_temporary_folder_are_no_old_failures() {
    let test = "def test_save(tmp_path):\n    (tmp_path / 'big').write_bytes(bytes(1 << 20))\n";
    let repo = with_change(&[("tests/test_save.py", test)], &[HARMLESS]);
    let repo = repo.with("TMPDIR", repo.outside("disk"));

    with_small_disk(&repo, 512, &["check", "mine"]).refuses(FREE_SPACE);
}

#[test]
#[ignore = "mounts a small disk, which needs Linux's user namespaces"]
fn the_cache_or_a_report_may_run_out_of_room_at_any_point() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.commit(&[("CHANGES", "The base has moved.\n")]);
    let disk = repo.outside("disk");

    let cached_there = repo.with("PREFLIGHT_CACHE_DIR", disk.join("cache"));
    for free in (0..200).step_by(4) {
        with_small_disk(&cached_there, free, &["check", "mine"]).refuses(FREE_SPACE);
    }

    let report = format!("--junit={}", disk.join("report.xml").display());
    with_small_disk(&repo, 0, &["check", "mine", &report]).refuses(FREE_SPACE);
}
