//! The system's list of processes, from `/proc` or else from `ps`.

use std::fs;
use std::process::Command;

pub struct Entry {
    pub pid: u32,
    pub parent: u32,
    /// It has ended, and its parent has not collected its exit code yet.
    pub is_zombie: bool,
}

pub fn read() -> Vec<Entry> {
    if let Ok(folders) = fs::read_dir("/proc") {
        return folders.flatten().filter_map(read_from_proc).collect();
    }

    ps(&["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="])
        .lines()
        .filter_map(parse_ps_line)
        .collect()
}

fn read_from_proc(folder: fs::DirEntry) -> Option<Entry> {
    let pid = folder.file_name().to_str()?.parse().ok()?;
    let stat = fs::read(folder.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);

    // The line reads `pid (name) state parent ...`, and the name may hold spaces and brackets.
    let (_, after_name) = stat.rsplit_once(')')?;
    let mut columns = after_name.split_whitespace();
    let is_zombie = columns.next()? == "Z";
    let parent = columns.next()?.parse().ok()?;

    Some(Entry {
        pid,
        parent,
        is_zombie,
    })
}

fn parse_ps_line(line: &str) -> Option<Entry> {
    let mut columns = line.split_whitespace();

    Some(Entry {
        pid: columns.next()?.parse().ok()?,
        parent: columns.next()?.parse().ok()?,
        is_zombie: columns.next()?.starts_with('Z'),
    })
}

/// The processes that were started with this `NAME=value` in their environment.
pub fn carrying(variable: &str) -> Vec<u32> {
    let mut pids = Vec::new();

    if let Ok(folders) = fs::read_dir("/proc") {
        for folder in folders.flatten() {
            if let Ok(pid) = folder.file_name().to_string_lossy().parse()
                && carries(pid, variable)
            {
                pids.push(pid);
            }
        }
        return pids;
    }

    // With `-E`, the environment follows the command's words.
    for line in ps(&["-A", "-E", "-ww", "-o", "pid=", "-o", "command="]).lines() {
        let mut words = line.split_whitespace();
        if let Some(Ok(pid)) = words.next().map(str::parse)
            && words.any(|word| word == variable)
        {
            pids.push(pid);
        }
    }
    pids
}

/// The same question about one process. Only a system with `/proc` can say yes.
pub fn carries(pid: u32, variable: &str) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();

    environment
        .split(|byte| *byte == 0)
        .any(|entry| entry == variable.as_bytes())
}

/// The processes, followed by all that descend from them.
pub fn with_descendants(roots: &[u32], table: &[Entry]) -> Vec<u32> {
    let mut found = roots.to_vec();
    let mut next = 0;

    while let Some(&parent) = found.get(next) {
        for entry in table {
            if entry.parent == parent && !found.contains(&entry.pid) {
                found.push(entry.pid);
            }
        }
        next += 1;
    }
    found
}

fn ps(args: &[&str]) -> String {
    match Command::new("ps").args(args).output() {
        Ok(output) => String::from_utf8_lossy(&output.stdout).into_owned(),
        Err(error) => {
            log::debug!("cannot run ps, so only process groups are ended: {error}");
            String::new()
        }
    }
}
