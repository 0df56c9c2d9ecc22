# Compiles the extensions again if the patch has changed one of their sources.
if git status --porcelain --untracked-files=all | grep -E '\.(pyx|pxd|pxi|tp|c|cc|cpp|h|hpp)"?$'; then
  python setup.py build_ext --inplace
fi
