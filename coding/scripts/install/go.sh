export GOTMPDIR=$SCRATCH
before() { :; }
# A module that no package here imports need not be there.
fall_back() { go list -deps -test ./... >/dev/null; }
# Compiles the dependencies. The project's own code stays out of the cache.
after() {
  echo "Compiling the dependencies"
  local own='{{if not .Module}}{{.ImportPath}}{{else if not (or .Module.Main .Module.Replace)}}{{.ImportPath}}{{end}}'
  go list -e -deps -test -f "$own" $(go list -m -f '{{.Path}}/...') testing testing/internal/testdeps |
    grep -vE '^C$| \[|\.test$' | xargs go list -e -export >/dev/null || :
}
