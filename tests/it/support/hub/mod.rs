//! A fake GitHub on the loopback address: a bare repository with pull refs, and the REST calls.

mod api;
mod fixture;
mod server;
mod state;

pub use fixture::Hub;
pub use server::TOKEN;
pub use state::Fault;
