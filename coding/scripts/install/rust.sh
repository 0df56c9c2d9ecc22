# Downloads a Rust workspace's dependencies, and compiles them.
export CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback
cargo fetch
cargo test --workspace --tests --no-run || :
