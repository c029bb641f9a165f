CC=${CC:-{{ project.compiler.path.name | replace("clang++", "clang") | replace("g++", "gcc") | replace("c++", "cc") | sh }}}
CXX=${CXX:-$(echo "$CC" | sed 's/\(.*\)clang/\1clang++/; s/\(.*\)gcc/\1g++/; s/^cc$/c++/')}
command -v "${CC%% *}" >/dev/null || fail "the compiler $CC was not found; set CC and CXX"
clang='' profdata=''
if $CC -dM -E -x c /dev/null | grep -q __clang__; then clang=1; fi
{% if project.trains %}
if [ "$pgo" ] && [ "$clang" ]; then
  profdata=$(command -v "$($CC -print-prog-name=llvm-profdata)") || fail "PGO needs the llvm-profdata of $CC"
fi
{% endif %}
