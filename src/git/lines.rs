//! The runs of lines in which two versions of a file differ.

use std::ops::Range;

use gix::diff::blob::{Algorithm, InternedInput, diff_with_slider_heuristics};

/// Lines of the old version, and those that take their place. Both count from zero.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Two versions of a file, as lines with their endings.
pub struct Versions<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
}

impl<'a> Versions<'a> {
    pub fn of(old: &'a [u8], new: &'a [u8]) -> Self {
        let lines = |text: &'a [u8]| text.split_inclusive(|byte| *byte == b'\n').collect();

        Self {
            old: lines(old),
            new: lines(new),
        }
    }

    pub fn replacements(&self) -> Vec<Replacement> {
        let mut input = InternedInput::default();
        input.update_before(self.old.iter().copied());
        input.update_after(self.new.iter().copied());

        let widen = |range: Range<u32>| range.start as usize..range.end as usize;
        let diff = diff_with_slider_heuristics(Algorithm::Myers, &input);
        diff.hunks()
            .map(|hunk| Replacement {
                old: widen(hunk.before),
                new: widen(hunk.after),
            })
            .collect()
    }

    /// The old version with only these replacements, which must be in order.
    pub fn apply(&self, chosen: &[&Replacement]) -> Vec<u8> {
        let mut lines = Vec::new();
        let mut copied_to = 0;

        for replacement in chosen {
            lines.extend_from_slice(&self.old[copied_to..replacement.old.start]);
            lines.extend_from_slice(&self.new[replacement.new.clone()]);
            copied_to = replacement.old.end;
        }
        lines.extend_from_slice(&self.old[copied_to..]);

        lines.concat()
    }

    /// Each replacement as a hunk of a unified diff without context. The new lines are numbered as
    /// if there were no other replacements, since that is where `git apply` puts them.
    pub fn hunks(&self, chosen: &[&Replacement]) -> Vec<String> {
        let mut hunks = Vec::new();
        let (mut added, mut removed) = (0, 0);

        for Replacement { old, new } in chosen {
            let start = old.start + added - removed;
            let moved = start..start + new.len();
            added += new.len();
            removed += old.len();

            let mut hunk = format!("@@ -{} +{} @@\n", span(old), span(&moved));
            write_lines(&mut hunk, '-', &self.old[old.clone()]);
            write_lines(&mut hunk, '+', &self.new[new.clone()]);
            hunks.push(hunk);
        }
        hunks
    }

    /// Where a line of the old version is in the new one. Lines count from zero.
    pub fn follow(&self, line: usize) -> usize {
        let replacements = self.replacements();

        match replacements.iter().rfind(|it| it.old.start <= line) {
            None => line,
            Some(around) if around.old.contains(&line) => around.new.start,
            Some(before) => before.new.end + (line - before.old.end),
        }
    }
}

/// A hunk's header counts from one, and names the line before a range that is empty.
fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        length => format!("{},{length}", lines.start + 1),
    }
}

fn write_lines(hunk: &mut String, sign: char, lines: &[&[u8]]) {
    for line in lines {
        hunk.push(sign);
        hunk.push_str(&String::from_utf8_lossy(line));
        if !line.ends_with(b"\n") {
            hunk.push_str("\n\\ No newline at end of file\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &[u8] = b"a\nb\nc\nd\ne";
    const NEW: &[u8] = b"new\na\nc\nd\nmore\nE\n";

    #[test]
    fn any_of_the_replacements_can_be_applied() {
        let versions = Versions::of(OLD, NEW);
        let all = versions.replacements();

        assert_eq!(versions.apply(&[]), OLD);
        assert_eq!(versions.apply(&[&all[1]]), b"a\nc\nd\ne");
        assert_eq!(versions.apply(&all.iter().collect::<Vec<_>>()), NEW);
    }

    #[test]
    fn hunks_are_numbered_without_those_that_are_left_out() {
        let versions = Versions::of(OLD, NEW);
        let all = versions.replacements();

        assert_eq!(
            versions.hunks(&[&all[1], &all[2]]),
            [
                "@@ -2 +1,0 @@\n-b\n",
                "@@ -5 +4,2 @@\n-e\n\\ No newline at end of file\n+more\n+E\n"
            ]
        );
    }

    #[test]
    fn a_line_is_followed_into_the_other_version() {
        let versions = Versions::of(OLD, NEW);

        assert_eq!([0, 2, 4].map(|line| versions.follow(line)), [1, 2, 4]);
    }
}
