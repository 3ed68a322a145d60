//! What the earlier verdicts on a head say, and what follows for its place in a refresh.

/// Read from the statuses of a pull request's head.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    pub standing: Standing,
    pub alone: Alone,
    /// The start of the id of the base that the last verdict was about.
    pub judged_on: Option<String>,
}

/// How the newest status relates to the base and the siblings as they are now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Standing {
    /// It is a verdict on them.
    Current,
    /// It says that a refresh has seen them, and that only an exact check can say more.
    Waiting,
    /// It is about an older state, or there is none.
    #[default]
    Stale,
}

/// How the head last did without its siblings, on any base.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Alone {
    Passed,
    Failed,
    #[default]
    Unknown,
}

impl Record {
    /// One that is known to be red would only cost the batch further runs.
    pub fn wants_batch(&self) -> bool {
        match (self.standing, self.alone) {
            (Standing::Current, _) | (_, Alone::Failed) => false,
            (Standing::Waiting, Alone::Unknown) => false,
            (Standing::Waiting, Alone::Passed) | (Standing::Stale, _) => true,
        }
    }
}
