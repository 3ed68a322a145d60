//! The cache trims itself. Files are aged by setting their times, and large ones are sparse.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::support::{BINARY, Folder, wait_until};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// No test here needs pytest, so a shell script stands in for the suite.
const POLICY: &str = "pytest: false\ndisciplines: [{name: suite, run: sh suite.sh}]\n";

/// A repository, and its folder in the cache.
struct Project {
    repo: Folder,
    share: PathBuf,
}

/// The cache of one sandbox, which all projects in that sandbox use.
struct Cache {
    root: Folder,
    /// The project whose checks give preflight the occasion to trim.
    bystander: Folder,
}

fn repository(sandbox: &Folder, name: &str) -> Folder {
    let repo = sandbox.beside(name).init();
    repo.commit(&[(".preflight.yml", POLICY), ("suite.sh", ""), ("name", name)]);
    repo.branch("mine", &[("docs.txt", "")]);
    repo
}

fn children(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();

    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The path of an entry that is named as preflight names its own.
fn own(part: &str, number: u32) -> String {
    match part {
        "logs" => format!("logs/20200101-120000-{number:08x}.log"),
        _ => format!("{part}/{number:032x}"),
    }
}

fn set_age(path: &Path, age: Duration) {
    let file = File::open(path).unwrap();

    file.set_modified(SystemTime::now() - age).unwrap();
}

fn add_sparse_file(path: &Path, bytes: u64) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::create(path).unwrap().set_len(bytes).unwrap();
}

impl Cache {
    fn new() -> Self {
        let sandbox = Folder::new();
        let bystander = repository(&sandbox, "bystander");

        // The first check creates the cache, and the second starts the hourly clock.
        bystander.check(&[]).exits(0);
        bystander.check(&[]).exits(0);

        Self {
            root: sandbox.at(&sandbox.env["PREFLIGHT_CACHE_DIR"]),
            bystander,
        }
    }

    /// Makes a repository and checks it once.
    fn add_project(&self, name: &str) -> Project {
        let shares = self.root.path.join("repos");
        let before = children(&shares);

        let repo = repository(&self.root, name);
        repo.check(&[]).exits(0);

        let share = children(&shares).difference(&before).next().cloned();
        Project {
            repo,
            share: share.unwrap(),
        }
    }

    fn add_file(&self, name: &str, bytes: u64, age: Duration) {
        let path = self.root.path.join(name);

        add_sparse_file(&path, bytes);
        set_age(&path, age);
    }

    /// Makes everything in the cache older by this much.
    fn let_time_pass(&self, time: Duration) {
        for entry in WalkDir::new(&self.root.path) {
            let entry = entry.unwrap();
            if entry.path_is_symlink() {
                continue;
            }

            let modified = entry.metadata().unwrap().modified().unwrap();
            set_age(entry.path(), modified.elapsed().unwrap_or_default() + time);
        }
    }

    /// Runs a check at a time when trimming is due.
    fn trim(&self) {
        set_age(&self.root.path.join("tidied"), 2 * HOUR);

        self.bystander.check(&[]).exits(0);
    }
}

#[test]
fn what_is_unused_for_thirty_days_goes() {
    let cache = Cache::new();
    let forgotten = cache.add_project("forgotten");
    let revisited = cache.add_project("revisited");
    let old_logs = children(&cache.root.path.join("logs"));
    assert!(!old_logs.is_empty());
    cache.add_file(&own("results", 1), 1, Duration::ZERO);

    cache.let_time_pass(2 * DAY);
    revisited.repo.check(&[]).exits(0);
    cache.add_file(&own("results", 2), 1, Duration::ZERO);
    cache.add_file(&own("logs", 2), 1, Duration::ZERO);

    cache.let_time_pass(29 * DAY);
    cache.trim();

    assert!(!forgotten.share.exists());
    assert!(!cache.root.has(&own("results", 1)));
    assert!(old_logs.iter().all(|log| !log.exists()));

    assert!(revisited.share.exists());
    assert!(cache.root.has(&own("results", 2)));
    assert!(cache.root.has(&own("logs", 2)));

    forgotten.repo.check(&[]).exits(0);
}

#[test]
fn the_users_own_files_in_the_cache_folder_stay() {
    let cache = Cache::new();
    let users = [
        "repos/shop/app.py",
        "logs/app.log",
        "results/a.csv",
        "demo/talk.md",
    ];
    for name in users {
        cache.add_file(name, 1, Duration::ZERO);
    }

    cache.let_time_pass(60 * DAY);
    cache.trim();
    cache.bystander.preflight(&["cache", "clean"]).exits(0);

    assert_eq!(users.map(|name| cache.root.has(name)), [true; 4]);
}

#[test]
fn trimming_happens_once_an_hour() {
    let cache = Cache::new();
    cache.add_file(&own("logs", 1), 1, 31 * DAY);

    cache.let_time_pass(40 * MINUTE);
    cache.bystander.check(&[]).exits(0);
    assert!(cache.root.has(&own("logs", 1)));

    cache.let_time_pass(21 * MINUTE);
    cache.bystander.check(&[]).exits(0);
    assert!(!cache.root.has(&own("logs", 1)));
}

#[test]
fn the_oldest_results_and_logs_over_the_budget_go() {
    let cache = Cache::new();
    for part in ["results", "logs"] {
        cache.add_file(&own(part, 1), 250 * MIB, 2 * DAY);
        cache.add_file(&own(part, 2), 20 * MIB, 3 * DAY);
        cache.add_file(&own(part, 3), 250 * MIB, DAY);
    }

    cache.trim();

    for part in ["results", "logs"] {
        assert!(cache.root.has(&own(part, 3)), "{part}");
        assert!(cache.root.has(&own(part, 1)), "{part}");
        assert!(!cache.root.has(&own(part, 2)), "{part}");
    }
}

#[test]
fn merged_objects_over_the_budget_go_and_the_next_check_works() {
    let cache = Cache::new();
    let project = cache.add_project("project");
    let ballast = project.share.join("store/ballast");

    add_sparse_file(&ballast, 500 * MIB);
    cache.trim();
    assert!(ballast.exists());

    add_sparse_file(&ballast, 513 * MIB);
    cache.trim();
    assert!(!ballast.exists());

    project.repo.check(&["--no-cache"]).exits(0);
}

#[test]
fn the_scratch_trees_that_were_used_least_recently_go_first() {
    let cache = Cache::new();
    let oldest = cache.add_project("oldest");
    cache.let_time_pass(DAY);
    let newer = cache.add_project("newer");
    cache.let_time_pass(DAY);
    let newest = cache.add_project("newest");

    for project in [&oldest, &newer, &newest] {
        add_sparse_file(&project.share.join("trees/ballast"), 2 * GIB);
    }
    cache.trim();
    assert!(oldest.share.join("trees/ballast").exists());

    add_sparse_file(&newer.share.join("trees/ballast"), 7 * GIB);
    cache.trim();
    assert!(!oldest.share.join("trees").exists());
    assert!(newest.share.join("trees/ballast").exists());

    oldest.repo.check(&["--no-cache"]).exits(0);
}

#[test]
fn five_kept_trees_stay_for_seven_days() {
    let cache = Cache::new();
    let project = cache.add_project("project");

    // Only a tree that fails is kept.
    let mut kept = Vec::new();
    for number in 0..6 {
        let branch = format!("change-{number}");
        project
            .repo
            .branch(&branch, &[("suite.sh", "exit 1"), ("docs.txt", &branch)]);

        let ran = project
            .repo
            .preflight(&["check", &branch, "--keep", "--json"]);
        let report = ran.exits(1).json();
        kept.push(PathBuf::from(report["kept"]["path"].as_str().unwrap()));
        cache.let_time_pass(HOUR);
    }
    let remaining = || kept.iter().map(|tree| tree.exists()).collect::<Vec<_>>();

    cache.let_time_pass(6 * DAY);
    cache.trim();
    assert_eq!(remaining(), [false, true, true, true, true, true]);

    cache.let_time_pass(DAY);
    cache.trim();
    assert_eq!(remaining(), [false; 6]);
    assert!(project.share.join("trees").exists());
}

#[test]
fn a_repository_in_use_is_spared() {
    let cache = Cache::new();
    let project = cache.add_project("project");
    let meeting = project.repo.beside("meeting");

    // The suite also ends when the sandbox is deleted, so that a failed test leaves nothing running.
    let suite = format!(
        "touch '{0}/running'; while [ -e '{0}/running' ]; do sleep 0.05; done; test -e name",
        meeting.name()
    );
    project.repo.branch("slow", &[("suite.sh", &suite)]);
    let mut check = project
        .repo
        .command(BINARY, &["check", "slow"])
        .spawn()
        .unwrap();
    wait_until(|| meeting.has("running"));

    set_age(&project.share.join("last-use"), 31 * DAY);
    cache.trim();
    assert!(project.share.join("trees").exists());

    cache.bystander.preflight(&["cache", "clean"]).exits(0);
    assert!(project.share.join("trees").exists());

    fs::remove_file(meeting.path.join("running")).unwrap();
    assert!(check.wait().unwrap().success());

    set_age(&project.share.join("last-use"), 31 * DAY);
    cache.trim();
    assert!(!project.share.exists());
}
