# Installs a JavaScript project's packages, with the package manager and the versions that it names.
export CI=true npm_config_cache=$DOWNLOADS/npm npm_config_store_dir=$DOWNLOADS/pnpm npm_config_package_import_method=copy
export npm_config_audit=false npm_config_fund=false npm_config_engine_strict=false HUSKY=0
named=$(node -p '(require("./package.json").packageManager ?? "").replace(/\+.*/, "")')
if [ -f pnpm-lock.yaml ]; then
  case $(head -1 pnpm-lock.yaml) in *" 5."* | *"'5."*) usual=7 ;; *"'6."*) usual=8 ;; *) usual=10 ;; esac
  [[ $named == pnpm@* ]] || named=pnpm@$usual
  npx --yes "$named" install --frozen-lockfile || npx --yes "$named" install --no-frozen-lockfile
elif [ -f yarn.lock ] && grep -q '^__metadata:' yarn.lock; then
  YARN_NODE_LINKER=node-modules YARN_ENABLE_IMMUTABLE_INSTALLS=false npx --yes --package @yarnpkg/cli-dist yarn install
elif [ -f yarn.lock ]; then
  npx --yes yarn@1 install --frozen-lockfile --ignore-engines || npx --yes yarn@1 install --ignore-engines
else
  npm ci || npm install --before "$DATE" --legacy-peer-deps || npm install --legacy-peer-deps
fi
