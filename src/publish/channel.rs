//! The places on GitHub where a verdict can be shown.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// The commit status, which a branch's protection rule can require.
    Status,
    /// A check run, with annotations on the failing lines.
    Check,
    /// One comment on the pull request, which is kept up to date.
    Comment,
}
