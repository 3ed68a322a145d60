//! Tests the blame on made-up projects, in memory, with brute force as the oracle. Every world
//! comes from a seed, so a failure can be repeated.

mod chance_tests;
mod cost_tests;
mod excuse_tests;
mod memory_lab;
mod oracle_tests;
mod simulate;
mod world;
