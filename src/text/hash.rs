//! Short hashes for cache keys and checksums.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The first 32 hexadecimal digits of the SHA-256.
pub fn digest_bytes(bytes: &[u8]) -> String {
    let mut digits = format!("{:x}", Sha256::digest(bytes));
    digits.truncate(32);
    digits
}

/// A cache key. Going through JSON keeps `["ab", "c"]` apart from `["a", "bc"]`.
pub fn digest(value: &impl Serialize) -> String {
    match serde_json::to_vec(value) {
        Ok(json) => digest_bytes(&json),
        // This happens for a path that is not UTF-8.
        Err(error) => {
            log::debug!("a cache key is random, so the cache will miss: {error}");
            digest_bytes(&fastrand::u128(..).to_le_bytes())
        }
    }
}
