# Starts the command after :server, tries :ready until it passes, runs :load, and stops the server.
seconds=$1 options=$2 pid="" load="" limit="" marks=9 launched="" preload=""
shift 2
mark=$(mktemp -d) || exit
fail() { echo "The server $*" >&2; exit 1; }
part() {
  wanted=$1 at="" && shift
  [ "$wanted" = :server ] || export DISCARD_COUNTS
  for word; do
    shift
    case $word in :server | :ready | :load) at=$word ;; *) [ "$at" != "$wanted" ] || set -- "$@" "$word" ;; esac
  done
  exec $limit "$@"
}
# Its children, and a daemon, are known by a descriptor or a variable that they inherit.
members() {
  ! kill -0 "$pid" || echo "$pid"
  {
    for each in /proc/[0-9]*/fd/$marks; do ! [ "$each" -ef "$mark" ] || echo "$each"; done
    grep -lF "SERVER_MARK=$mark" /proc/[0-9]*/environ
  } | cut -d/ -f3
} 2>/dev/null
check() {
  kill -0 "$pid" 2>/dev/null && return
  [ "$launched" ] || wait "$pid" || fail "ended $1, with status $?"
  launched=1 && [ "$(members)" ] || fail "ended $1"
}
stop() {
  kill "-$1" $(members | sort -u) 2>/dev/null
  end=$(($(date +%s) + $2))
  while [ "$(members)" ]; do [ "$(date +%s)" -le "$end" ] && sleep 0.05 || return; done
}
trap "kill \$load 2>/dev/null; marks=[79]; stop TERM 1 || stop KILL 2; rm -rf \"\$mark\"" EXIT
trap "exit 1" HUP INT PIPE TERM

case $options in *precheck*)
  ! (! command -v timeout || limit="timeout 3"; part :ready "$@") </dev/null >/dev/null 2>&1 ||
    fail "was not started: another one answers already"
esac
case $options in *preload*) # only exit() writes the counts, and the server may not handle SIGTERM
  echo "void exit(int), (*signal(int, void (*)(int)))(int);
    __attribute__((constructor)) static void at_start(void) { signal(15, exit); }" |
    ${CC:-cc} -w -shared -fPIC -x c - -o "$mark/exit.so" && preload=$mark/exit.so
esac
(export SERVER_MARK="$mark" ${preload:+"LD_PRELOAD=${LD_PRELOAD:-} $preload"}; part :server "$@") 9<"$mark" &
pid=$! end=$(($(date +%s) + seconds))
until (! command -v timeout || limit="timeout $seconds"; part :ready "$@") </dev/null >/dev/null 2>&1; do
  check "before it was ready"
  [ "$(date +%s)" -le "$end" ] && sleep 0.05 || fail "was not ready in $seconds s"
done

exec 8<&0
part :load "$@" <&8 7<"$mark" &
load=$!
while kill -0 "$load" 2>/dev/null; do sleep 0.2 && check "during the load"; done
wait "$load" && status=0 || status=$?
load="" && check "during the load"
stop TERM "$seconds" || fail "did not stop in $seconds s after SIGTERM"
exit "$status"
