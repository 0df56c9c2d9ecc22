# Installs a Python project's dependencies, and those of its tests, at the versions of its lock or else of its day.
pins=$(mktemp)
for lock in uv.lock poetry.lock pdm.lock; do
  [ -f $lock ] || continue
  # A package that is locked twice has a version for each Python, and is left to the date.
  awk -F'"' '/^\[\[package\]\]/ {n=""} /^name = / && !n {n=$2} /^version = / && n && !seen[n,$2]++ {count[n]++; v[n]=$2}
    /^source = \{ (editable|virtual)/ {count[n]=2} END {for (n in count) if (count[n] == 1) print n "==" v[n]}' $lock >"$pins"
done
install() {
  "$UV" pip install --constraint "$pins" --exclude-newer "$DATE" "$@" || "$UV" pip install --exclude-newer "$DATE" "$@" ||
    "$UV" pip install "$@"
}
has_pytest() { python -c "import pytest" 2>/dev/null; }
declares() { grep -qsE "^\"?$1\"? *= *\[" pyproject.toml; }

if [ -f setup.py ] || grep -qsE '^\[(project|tool\.poetry)\]' pyproject.toml; then
  # An application need not be a package that can be built.
  install -e '.[test,tests,testing]' || install -r pyproject.toml
fi
for file in requirements.txt {requirements[-_],requirements/}{test,tests,testing}.txt {test,tests}[-_/]requirements.txt; do
  [ ! -f $file ] || install -r $file
done
for group in test tests testing; do
  ! grep -qs '^\[dependency-groups\]' pyproject.toml || ! declares $group || "$UV" pip install -c "$pins" --group $group || :
done
if ! has_pytest && [ -f poetry.lock ]; then "$UV" pip install -r "$pins" || :; fi
if ! has_pytest && declares dev; then install --group dev || install -e '.[dev]' || :; fi
for file in requirements[-_/]dev.txt dev[-_]requirements.txt; do
  has_pytest || [ ! -f "$file" ] || install -r "$file"
done
has_pytest || install pytest
