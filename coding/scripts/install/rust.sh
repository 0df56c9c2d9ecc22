before() { :; }
fall_back() { return 1; }
# Compiles the dependencies. The project's own code stays out of the cache.
after() {
  cargo test --workspace --tests --no-run || :
  cargo tree --workspace --depth 0 --prefix none | awk 'NF {print "-p", $1}' | xargs cargo clean
}
