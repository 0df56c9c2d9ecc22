# Installs the checkout in $VIRTUAL_ENV by the recipe's $PRE_INSTALL and $INSTALL. Gives the packages then installed.
install() { "$UV" pip install --exclude-newer "$DATE" "$@" || "$UV" pip install --exclude-newer "$OFFICIAL_DATE" "$@"; }

# The official tests install again after the patch, with a network. So what the fix newly depends on is fetched now.
[ -z "$PACKAGING_PATCH" ] || git apply - <<<"$PACKAGING_PATCH"
bash -c "$PRE_INSTALL" || :
# pip would fetch the newest build tools. These are of the environment's own date, and stay for later rebuilds.
if [[ $INSTALL != *--no-build-isolation* ]]; then
  backend=$(python -c "$BUILD_REQUIREMENTS" backend)
  for stage in declared computed; do
    tools=$(python -c "$BUILD_REQUIREMENTS" $stage "$backend")
    [ -z "$tools" ] || install -r - <<<"$tools"
  done
fi
project=setup.py
if [ ! -f setup.py ] || grep -qs '^\[project\]' pyproject.toml; then project=pyproject.toml; fi
# Where uv cannot read an old project's dependencies, pip finds them below.
if install --no-build-isolation -r $project ${EXTRAS:+--extra "$EXTRAS"}; then export PIP_NO_DEPS=1; fi
git checkout -q -- .

bash -c "$PRE_INSTALL" || :
for name in $SYSTEM_LIBRARIES; do
  for template in *setup.cfg.template; do
    [ -f "$template" ] || continue
    cp -n "$template" "${template%.template}"
    sed -i -E "s/^#? *system_$name *=.*/system_$name = True/" "${template%.template}"
  done
done
# pip reads "0" here as "no isolation".
PIP_NO_BUILD_ISOLATION=0 bash -ec "$INSTALL"
# The recipe's edits served the installation only. Patches must apply to the repository as it is.
git checkout -q -- .
"$UV" pip freeze --exclude-editable | { grep -v ' @ file:' || :; } >&3
