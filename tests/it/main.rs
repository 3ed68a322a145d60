//! The one integration-test binary. Everything here drives the real program, with real git and real pytest.

mod act;
mod bad_input;
mod cache_trimming;
mod disciplines;
mod dream;
mod environments;
mod faults;
mod first_run;
mod github;
mod hooks;
mod leftovers;
mod lfs;
mod likeness;
mod monorepos;
mod mycelium;
mod no_verdict;
mod pytest_plugin;
mod released;
mod repositories;
mod research;
mod support;
mod sweep;
mod verbose;
mod verdicts;
mod wave;
