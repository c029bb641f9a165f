{% include "c_compiler.sh" %}

# Takes the first flags that the compiler accepts: to compile, to link, and to link a program.
chosen='' kind=gcc-{{ project.compiler.dialect.links }} problem=''
[ -z "$clang" ] || kind=clang-{{ project.compiler.dialect.links }}
try() {
  [ -z "$chosen" ] || return 0
  compile=$1 link=$2 program=$3 problem="it fails on $*. Clang's LTO needs lld."
  if echo 'int main(void) { return 0; }' | $CC -x c - -o "$work/try"{{ " -nostdlib" if project.compiler.platform.is_bare_metal }} $* 2>/dev/null; then chosen=1; fi
}
case $profile,$kind in
{% for profile in project.offered %}
{% for choice in project.choices(profile, project.script_dialects) %}
  {% for kind in choice.kinds %}{{ " | " if not loop.first else "  " }}{{ profile.name }},{{ kind }}{% endfor %})
{% for flags in choice.flags %}
    try{% for step in ("compile", "link", "program_link") %} {{ flags[step] | join(" ") | sh }}{% endfor %}{{ " ;;" if loop.last }}
{% else %}
    problem={{ choice.problem | sh }} ;;
{% endfor %}
{% endfor %}
{% endfor %}
esac
[ "$chosen" ] || fail "$CC can't build '$profile': $problem"
[ -z "$clang" ] || compile="$compile -Wno-unused-command-line-argument"

# One flag a line, quoted as a compiler reads them from a file.
listed() { [ $# = 0 ] || printf '%s\n' "$@" | sed 's/[\\"]/\\&/g; s/.*/"&"/'; }
write_flags() {
  listed $compile >"$work/compile"
  listed $link >"$work/link"
  listed $program >"$work/program"
  : >"$work/macros"
{% if project.trains %}
  case $1,$kind in
{% for choice in project.pgo_choices(project.script_dialects) %}
{% for flags in choice.flags %}
    {{ "generate" if loop.first else "use" }},{{ choice.kinds[0] }}{{ " | recount," ~ choice.kinds[0] if project.recounts and not loop.first }})
{% for step in ("compile", "link") if flags[step] %}
      listed {{ flags[step] | with_paths }} >>"$work/{{ step }}"{{ " ;;" if loop.last }}
{% endfor %}
{% endfor %}
{% endfor %}
  esac
{% endif %}
{% if project.recounts %}
  case $context,$1 in
{% for stage in ("recount", "use") %}
    1,{{ stage }})
{% for step in ("compile", "link") if project.context_flags(stage)[step] %}
      listed {{ project.context_flags(stage)[step] | with_paths }} >>"$work/{{ step }}"{{ " ;;" if loop.last }}
{% endfor %}
{% endfor %}
  esac
{% endif %}
{% for profile in project.offered %}
{% set own = project.own(profile) %}
{% if own.macros %}
  [ "$profile" != {{ profile.name }} ] || listed {{ own.macros | sh_words }} >"$work/macros"
{% endif %}
{## A test may have a value of its own, and to redefine a macro is fatal under -Werror. #}
{% set undefines = own.macros | select("ge", "-U") | select("lt", "-V") | list %}
{% for step, words in (("compile", undefines + own.compile | list), ("link", own.link)) if words %}
  [ "$profile" != {{ profile.name }} ] || listed {{ words | sh_words }} >>"$work/{{ step }}"
{% endfor %}
{% endfor %}
}

# A build may ignore CFLAGS, so wrappers for the tools go first on PATH, and add the flags last.
wrap() {
  body=$1 && shift
  for name; do
    printf '#!/bin/sh\nPATH=$OPTIMIZE_PATH\n%s\n' "$body" >"$work/bin/$name" && chmod +x "$work/bin/$name"
  done
}
add_flags='case "$PWD $* " in
  *conftest* | *CMakeScratch* | *CMakeTmp* | *meson-private*) ;;
  *.cudafe1.cpp* | */link.stub*) ;; # what nvcc makes of CUDA files clashes under LTO
  *" -E "* | *" -S "* | *" -M "* | *" -MM "*) set -- "$@" "@$OPTIMIZE_WORK/macros" ;;
  *" -c "*) set -- "$@" "@$OPTIMIZE_WORK/compile" ;;
  *" -shared "* | *" -r "*) set -- "$@" "@$OPTIMIZE_WORK/compile" "@$OPTIMIZE_WORK/link" ;;
  *" -o"*) set -- "$@" "@$OPTIMIZE_WORK/compile" "@$OPTIMIZE_WORK/link" "@$OPTIMIZE_WORK/program" ;;
esac
exec'
{% set native = project.compiler.platform.runs_here %}
wrap "$add_flags $CC \"\$@\"" "$(basename "${CC%% *}")"{{ " cc gcc clang \"$(uname -m)-linux-gnu-gcc\"" if native }}
wrap "$add_flags $CXX \"\$@\"" "$(basename "${CXX%% *}")"{{ " c++ g++ clang++ \"$(uname -m)-linux-gnu-g++\"" if native }}
for tool in ar ranlib; do # another archiver may not see the symbols of LTO objects
  if [ "$clang" ]; then own=$($CC -print-prog-name=llvm-$tool); else own=$(echo "${CC%% *}" | sed "s/\(.*gcc\)/\1-$tool/"); fi
  case $own in *-$tool*) ! command -v "$own" >/dev/null || wrap "exec '$own' \"\$@\"" $tool ;; esac
done
{% if project.bolts %}
[ -z "$bolt" ] || wrap 'exit 0' strip llvm-strip # BOLT needs the symbols
{% endif %}
# It stays, so that tests which are built later get the same flags and macros.
cat >"$work/run" <<END
#!/bin/sh
OPTIMIZE_WORK=\$(cd "\$(dirname "\$0")" && pwd -P)
export OPTIMIZE_WORK OPTIMIZE_PATH="\$PATH" PATH="\$OPTIMIZE_WORK/bin:\$PATH"
export CC="$(basename "${CC%% *}")" CXX="$(basename "${CXX%% *}")"
exec "\$@"
END
chmod +x "$work/run"
with_flags() { "$work/run" "$@"; }
