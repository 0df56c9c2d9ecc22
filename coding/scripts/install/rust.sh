before() { :; }
fall_back() { return 1; }
# Compiles the dependencies, with the features that the tests need. The project's own code stays out of the cache.
after() {
  printf '#!/bin/sh\n[ -z "$CARGO_PKG_NAME" ] && exec "$@"\necho "$CARGO_PKG_NAME is compiled later" >&2; exit 1\n' >"$SCRATCH/refuse"
  chmod +x "$SCRATCH/refuse"
  if cargo build --help | grep -e --keep-going >/dev/null; then
    RUSTC_WORKSPACE_WRAPPER=$SCRATCH/refuse cargo build --workspace --tests --keep-going || :
  else
    cargo test --workspace --tests --no-run || :
  fi
  cargo tree --workspace --depth 0 --prefix none | awk 'NF {print "-p", $1}' | xargs cargo clean
}
