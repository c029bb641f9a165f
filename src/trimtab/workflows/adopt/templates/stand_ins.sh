{% include "c_compiler.sh" %}

accepts() { echo 'int main(void) { return 0; }' | $CC -x c - -o "$work/try" "$@" 2>/dev/null; }
compile='' link='' linker=''
case $lto,$clang in
  off,*) compile=-fno-lto ;;
  thin,) fail "ThinLTO is Clang's: use lto" ;;
  full,) compile='-flto=auto{{ " -ffat-lto-objects" if recipe.facts.needs_fat_objects }}' ;;
  ?*,1) compile="-flto=$lto{{ " -ffat-lto-objects" if recipe.facts.needs_fat_objects }}" linker=-fuse-ld=lld ;;
esac
if [ "$small" ]; then
  compile="$compile -Os -ffunction-sections{{ " -fdata-sections" if (recipe.compiler.family, recipe.compiler.style) != ("gcc", "mingw") }}"
  link=-Wl,--gc-sections
  if [ "$clang" ]; then linker=-fuse-ld=lld; else linker='-fuse-ld=gold -Wl,--rosegment'; fi
  linker="$linker -Wl,--icf=safe"
fi
if accepts $compile $linker; then link="$link $linker"; fi
accepts $compile $link || fail "$CC can't build '$profile': it fails on $compile $link. Clang's LTO needs lld."
[ -z "$clang" ] || compile="$compile -Wno-unused-command-line-argument"
{% if recipe.bolts %}
if [ "$bolt" ]; then
  link="$link -Wl,--emit-relocs{{ " -Wl,--strip-debug" if recipe.facts.strips }}"
  [ "$clang" ] || compile="$compile -fno-reorder-blocks-and-partition"
fi
{% endif %}

# One flag a line, quoted as a compiler reads them from a file.
listed() { [ $# = 0 ] || printf '%s\n' "$@" | sed 's/[\\"]/\\&/g; s/.*/"&"/'; }
write_flags() {
{% if recipe.trains %}
  case $1,$clang in
    generate,1) set -- "-fprofile-generate=$work/counts" -fprofile-update=atomic ;;
    generate,) set -- "-fprofile-generate=$work/counts" -fprofile-update=prefer-atomic{{ " -Wl,--exclude-libs,libgcov.a" if recipe.compiler.style == "mingw" }} ;;
    use,1) set -- "-fprofile-use=$work/counts.profdata" -Wno-error=backend-plugin ;;
    use,) set -- "-fprofile-use=$work/counts" -fprofile-correction -Wno-missing-profile ;;
    *) set -- ;;
  esac
{% endif %}
  listed $compile{{ ' "$@"' if recipe.trains }} >"$work/compile"
  listed $link >"$work/link"
{% for profile in recipe.offered %}
{% for step in ("compile", "link") if own(profile)[step] %}
  [ "$profile" != {{ profile.name }} ] || listed {{ own(profile)[step] | sh_words }} >>"$work/{{ step }}"
{% endfor %}
{% endfor %}
}

# A build may ignore CFLAGS, so stand-ins for the tools go first on PATH, and add the flags last.
stand_in() {
  body=$1 && shift
  for name; do
    printf '#!/bin/sh\nPATH=$OPTIMIZE_PATH\n%s\n' "$body" >"$work/bin/$name" && chmod +x "$work/bin/$name"
  done
}
add_flags='case "$PWD $* " in
  *" -E "* | *" -M "* | *" -MM "* | *conftest* | *CMakeScratch* | *CMakeTmp* | *meson-private*) ;;
  *.cudafe1.cpp* | */link.stub*) ;; # what nvcc makes of CUDA files clashes under LTO
  *" -c "*) set -- "$@" "@$OPTIMIZE_WORK/compile" ;;
  *" -o"*) set -- "$@" "@$OPTIMIZE_WORK/compile" "@$OPTIMIZE_WORK/link" ;;
esac
exec'
{% set native = recipe.compiler.platform.runs_here %}
stand_in "$add_flags $CC \"\$@\"" "$(basename "${CC%% *}")"{{ " cc gcc clang \"$(uname -m)-linux-gnu-gcc\"" if native }}
stand_in "$add_flags $CXX \"\$@\"" "$(basename "${CXX%% *}")"{{ " c++ g++ clang++ \"$(uname -m)-linux-gnu-g++\"" if native }}
for tool in ar ranlib; do # another archiver may not see the symbols of LTO objects
  if [ "$clang" ]; then own=$($CC -print-prog-name=llvm-$tool); else own=$(echo "${CC%% *}" | sed "s/\(.*gcc\)/\1-$tool/"); fi
  case $own in *-$tool*) ! command -v "$own" >/dev/null || stand_in "exec '$own' \"\$@\"" $tool ;; esac
done
{% if recipe.bolts %}
[ -z "$bolt" ] || stand_in 'exit 0' strip llvm-strip # BOLT needs the symbols
{% endif %}
with_flags() {
  OPTIMIZE_WORK=$work OPTIMIZE_PATH=$PATH PATH=$work/bin:$PATH \
    CC=$(basename "${CC%% *}") CXX=$(basename "${CXX%% *}") "$@"
}
