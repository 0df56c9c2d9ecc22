unset UV_NO_CONFIG
export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH UV_CACHE_DIR=$KEPT/shared UV_COMPILE_BYTECODE=1

before() {
  uv venv --no-project --relocatable --allow-existing --seed --python "$PROJECT_PYTHON" .venv
  local name range
  while read -r name range; do
    [[ $range == [0-9]* ]] && range="==$range.*" || range=${range#\*}
    [ -z "$name" ] || uv tool install --python "$PROJECT_PYTHON" "$name$range" || echo "without $name" >&3
  done <<<"$MANAGERS"
}

# Installs at the versions of the lock, or else of the commit's day.
install_dated() {
  local pins=$SCRATCH/pins lock
  : >"$pins"
  for lock in uv.lock poetry.lock pdm.lock; do
    [ -f $lock ] || continue
    # A package that is locked twice has a version for each Python, and is left to the date.
    awk -F'"' '/^\[\[package\]\]/ {n=""} /^name = / && !n {n=$2} /^version = / && n && !seen[n,$2]++ {count[n]++; v[n]=$2}
      /^source = \{ (editable|virtual)/ {count[n]=2} END {for (n in count) if (count[n] == 1) print n "==" v[n]}' $lock >"$pins"
  done
  uv pip install --constraint "$pins" --exclude-newer "$DATE" "$@" || uv pip install "$@"
}

# Installs again without the packages that do not compile, such as a server that no test starts.
without_unbuilt() {
  local names before=
  export UV_EXCLUDE=$SCRATCH/unbuilt
  : >"$UV_EXCLUDE"
  while names=$(grep -aoE 'Failed to (download and )?build `[A-Za-z0-9_.-]+==' "$BUILD_LOG" | sed 's/.*`//; s/==//' | sort -u) &&
    [ "$names" != "$before" ]; do
    before=$names
    echo "$names" >"$UV_EXCLUDE"
    printf 'without %s\n' $names >&3
    if [[ $INSTALL == "uv sync"* ]]; then
      eval "$INSTALL" $(printf -- '--no-install-package %s ' $names) && return
    else
      eval "$INSTALL" && return
    fi
  done
  return 1
}

# Then each part by itself. The first must install, though an application need not be a package that can be built.
fall_back() {
  local part first=1
  without_unbuilt || [ -z "$PARTS" ] && return
  while read -r part; do
    if ! eval "install_dated $part" </dev/null; then
      if [ $first = 0 ]; then echo "without $part" >&3
      elif [[ $part == -e* ]]; then install_dated -e . || install_dated -r pyproject.toml || return
      else return 1; fi
    fi
    first=0
  done <<<"$PARTS"
  if [ -f poetry.lock ]; then while read -r part; do uv pip install --no-deps "$part" </dev/null || :; done <"$SCRATCH/pins"; fi
}

after() {
  python -c "import pytest" 2>/dev/null || install_dated pytest
  local origin name
  for origin in .venv/lib/python*/site-packages/*.dist-info/direct_url.json; do
    grep -qs "file://$CHECKOUT" "$origin" || continue
    name=$(basename "$(dirname "$origin")")
    if grep -q '"editable": *true' "$origin"; then
      # This leaves its build back end in the cache that is kept, so that `uv sync` works offline.
      UV_CACHE_DIR=$KEPT/cache UV_COMPILE_BYTECODE=0 uv pip install --no-deps --reinstall -e "$(sed 's|.*"file://\([^"]*\)".*|\1|' "$origin")" || :
      # The README in its metadata may tell of a later commit's change.
      find "$KEPT/cache" -path "*/$name/METADATA" -delete 2>/dev/null || :
      rm -rf "$KEPT"/cache/sdists-*/editable
      sed -i.old '/^$/,$d' "${origin%/*}/METADATA" && rm "${origin%/*}/METADATA.old"
    else
      # An environment serves earlier commits too, so it must hold none of the project's own code.
      uv pip uninstall "${name%%-*}"
    fi
  done
}
