export npm_config_audit=false npm_config_fund=false npm_config_engine_strict=false HUSKY=0 LEFTHOOK=0
export YARN_ENABLE_IMMUTABLE_INSTALLS=false
[ "$MANAGER" != yarn ] || export YARN_IGNORE_ENGINES=true YARN_CACHE_FOLDER=$KEPT/shared/yarn
[ -z "$npm_config_registry" ] || export YARN_NPM_REGISTRY_SERVER=$npm_config_registry pnpm_config_registry=$npm_config_registry
# An add-on is compiled against this Node's own headers, and quickly.
prefix=$(node -p 'path.resolve(process.execPath, "../..")')
[ ! -f "$prefix/include/node/node.h" ] || export npm_config_nodedir=$prefix npm_package_config_node_gyp_nodedir=$prefix
export JOBS=max CFLAGS=-O0 CXXFLAGS=-O0

before() {
  local name range
  while read -r name range; do
    [ "$name" != yarn ] || [[ $range =~ ^[^0-9]*1(\.|$) ]] || name=@yarnpkg/cli-dist
    [ -z "$name" ] || (cd "$SCRATCH" && npm install --global --prefix "$KEPT" "$name@$range")
  done <<<"$MANAGERS"
  hash -r
}

# Without any script, and then each script by itself, so that one add-on does not fail the rest.
fall_back() {
  case $MANAGER in
    npm) npm ci --ignore-scripts || npm install --ignore-scripts --legacy-peer-deps --before "$DATE" ||
      npm install --ignore-scripts --legacy-peer-deps ||
      { npm install --ignore-scripts --legacy-peer-deps --no-package-lock --before "$DATE" && echo "without the versions of its lock" >&3; } ;;
    berry) yarn install --mode=skip-build ;;
    *) $MANAGER install --frozen-lockfile --ignore-scripts || CI= $MANAGER install --ignore-scripts ;;
  esac && node -e "$ADD_ONS"
}

# These may hold the project's own code.
after() { find . -type d -name node_modules -prune -exec sh -c 'rm -rf "$1"/.cache "$1"/.vite*' - {} \; ; }
