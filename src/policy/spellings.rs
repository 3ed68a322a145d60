//! Describes, for the JSON schema, the values that can be written in more than one way.

use schemars::JsonSchema;

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum OrFlag<T> {
    Flag(bool),
    Value(T),
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Scalar {
    Text(String),
    Number(f64),
    Flag(bool),
}
