//! The one integration-test binary. Everything here drives the real program, with real git and real pytest.

mod act;
mod bad_input;
mod dream;
mod environments;
mod faults;
mod first_run;
mod github;
mod hooks;
mod mycelium;
mod released;
mod repositories;
mod research;
mod support;
mod sweep;
mod verdicts;
mod wave;
