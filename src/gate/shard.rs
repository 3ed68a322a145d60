//! Shares the work of `wave --each` among several jobs.

use std::str::FromStr;

/// Job number `index` of `count`.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Whether this job judges the change with that number.
    pub fn holds(self, number: u64) -> bool {
        number % self.count == self.index % self.count
    }

    fn parse(text: &str) -> Option<Self> {
        let (index, count) = text.split_once('/')?;
        Some(Self {
            index: index.trim().parse().ok()?,
            count: count.trim().parse().ok()?,
        })
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Self::parse(text) {
            Some(shard) if shard.count > 0 && shard.index <= shard.count => Ok(shard),
            _ => Err("expected K/N with K from 1 to N, such as 2/4"),
        }
    }
}
