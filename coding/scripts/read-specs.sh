# Fetches the swebench package, without its dependencies, and gives its recipes as JSON.
target=$(mktemp -d)
"$UV" pip install --python "$PYTHON" --python-version 3.11 --target "$target" --no-deps --only-binary :all: \
  --require-hashes -r - <<<"$REQUIREMENT"
"$PYTHON" -I -c "$READER" "$target/swebench/harness/constants/python.py" >&3
