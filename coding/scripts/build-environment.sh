# Makes $VIRTUAL_ENV from $PYTHON and the lines of $PINNED, $WANTED and $WHEELS. Gives those that it had to leave out.
# A line of $WHEELS has the module, the package and the requirement.
pins=$(mktemp) said=$(mktemp)
echo "$PINNED" >"$pins"
install() { "$UV" pip install --constraint "$pins" "$@" 2>&1 | tee "$said"; }

# $1: lines to install together or, failing that, one by one. Other arguments go to uv.
install_possible() {
  local lines=$1 line
  shift
  [ -n "$lines" ] || return 0
  install "$@" -r - <<<"$lines" && return
  while IFS= read -r line; do
    install "$@" "$line" </dev/null && continue
    # A package that an outage kept away must not be recorded as unavailable.
    if grep -qE "$NO_NETWORK" "$said"; then exit 1; fi
    echo "$line" >&3
  done <<<"$lines"
}

"$UV" venv --relocatable --allow-existing --python "$PYTHON" "$VIRTUAL_ENV"
install --exclude-newer "$OFFICIAL_DATE" pip setuptools wheel
if [ -n "$PINNED" ]; then
  # Some old releases build only with the setuptools that is pinned beside them.
  install --exclude-newer "$OFFICIAL_DATE" -r "$pins" || python -m pip install --no-build-isolation -r "$pins" || {
    # conda compiled some versions for a Python that they have no wheel for. A later patch release may have one.
    sed -i -E 's/==([0-9]+\.[0-9]+\.[0-9]+)$/~=\1/' "$pins"
    install --exclude-newer "$OFFICIAL_DATE" --only-binary :all: -r "$pins"
  }
fi
install_possible "$WANTED" --exclude-newer "$DATE"
install_possible "$(cut -d' ' -f3- <<<"$WHEELS")" --exclude-newer "$DATE" --only-binary :all:
# The environment is read-only in use, so without this every test run would compile each import again.
python -m compileall -q -j 0 -x '/tests?/' "$VIRTUAL_ENV/lib" >/dev/null || :
# Tests skip what is absent, but fail on a package that is there and broken.
while read -r module name _; do
  [ "$module" != - ] && [ -n "$module" ] && "$UV" pip show -q "$name" && ! python -c "import $module" || continue
  "$UV" pip uninstall "$name"
  echo "$name" >&3
done <<<"$WHEELS"
