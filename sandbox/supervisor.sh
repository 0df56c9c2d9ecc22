# The first process in a sandbox. It reads requests from standard input and never blocks on a command,
# so a command can always be stopped. Standard output carries `exec` replies; standard error, the agent's shell.
# Each reply ends with $MARK, an exit status and a newline. The mark is printed in halves so that `set -x` cannot echo it.
set -m
ulimit -c 0
ulimit -n 2048 2>/dev/null
ulimit -f 2097152 2>/dev/null
[ "$MEMORY_KB" = 0 ] || ulimit -d "$MEMORY_KB" 2>/dev/null
[ "$THREADS" = 0 ] || ulimit -u "$THREADS" 2>/dev/null
# If the machine runs out of memory, the kernel takes a rollout first.
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
DIR=$(mktemp -d) || exit 1
cd "$START" || exit 1
exec 8>&2 2>/dev/null
trap : PIPE
trap 'pg_stop_exec; pg_stop_agent; rm -rf "$DIR"' EXIT

pg_mark() { printf '%s%s%s\n' "${MARK:0:8}" "${MARK:8}" "$1"; }

# A killed process may still finish a write, which would land in the next reply, and its memory would count against
# the next command. So each kill waits for all that it hit.
pg_await_group() {
  for ((tries = 0; tries < 100; tries++)); do
    kill -0 -- "-$1" || break
    sleep 0.01
  done
}

pg_kill() {
  kill -KILL -- "-$1"
  wait "$1"
  pg_await_group "$1"
}

# Only as process 1 does this mean the sandbox's processes, and no others.
pg_kill_all() {
  [ $$ = 1 ] || return
  kill -KILL -1
  pg_await_group 1
}

# $1: the command. $2: how many bytes of input follow on standard input.
pg_exec() {
  [ -d "$DIR" ] || mkdir -p "$DIR"
  [ "$2" = 0 ] || head -c "$2" >"$DIR/in"
  (
    if [ "$2" = 0 ]; then
      (eval "$1") </dev/null 2>"$DIR/err" 7>&- 8>&-
    else
      # A pipe can be read only once, so what a scorer starts cannot find the answers in its input.
      { rm -f "$DIR/in" && exec cat; } <"$DIR/in" | (eval "$1") 2>"$DIR/err" 7>&- 8>&-
    fi
    pg_mark $?
    if [ -s "$DIR/err" ]; then tail -c 16384 "$DIR/err"; fi
    pg_mark 0
  ) &
  EXEC=$!
}

pg_stop_exec() {
  [ -z "$EXEC" ] || pg_kill "$EXEC"
  EXEC=
}

# A shell that was stopped or left starts again with the directory, exports and functions that it last had.
pg_start_agent() {
  mkdir -p "$DIR" && rm -f "$DIR/agent" && mkfifo "$DIR/agent"
  (
    bash --norc --noprofile <"$DIR/agent" >&8 2>&8 9>&8 8>&-
    pg_mark "$? ended" >&8
  ) &
  AGENT=$!
  exec 7>"$DIR/agent"
  printf '{ source %q; } 2>/dev/null\n' "$DIR/state" >&7
}

pg_run() {
  [ -n "$AGENT" ] || pg_start_agent
  {
    printf 'eval %q </dev/null 9>&-; ' "$1"
    printf '{ pg_status=$?; { export -p; declare -f; builtin printf "cd %%q\\n" "$PWD"; } >|%q || :; ' "$DIR/state"
    printf 'builtin printf "%%s%%s%%s\\n" %s %s "$pg_status" >&9; } 2>/dev/null\n' "${MARK:0:8}" "${MARK:8}"
  } >&7
}

pg_stop_agent() {
  [ -z "$AGENT" ] || pg_kill "$AGENT"
  exec 7>&-
  AGENT=
}
