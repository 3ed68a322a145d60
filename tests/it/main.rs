//! The one integration-test binary. Everything here drives the real program, with real git and real pytest.

mod act;
mod bad_input;
mod environments;
mod github;
mod hooks;
mod repositories;
mod support;
mod verdicts;
mod wave;
