//! The part of a request that `check`, `explain`, `wave`, `land` and `ci` share.

use crate::gate::options::Options;
use crate::gate::report::TestList;
use crate::publish::Channel;
use crate::render::output::Output;

pub struct GateRequest {
    pub options: Options,
    /// Where to publish. If there are none, nothing is published.
    pub channels: Vec<Channel>,
    pub output: Output,
}

impl GateRequest {
    /// Only a JUnit report shows the tests that passed.
    pub(super) fn test_list(&self) -> TestList {
        if self.output.junit.is_some() {
            TestList::Include
        } else {
            TestList::Omit
        }
    }
}
