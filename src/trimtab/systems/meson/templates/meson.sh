{% extends "script.sh" %}
{% block build %}

{% include "c_compiler.sh" %}
export CC CXX
if [ "$clang" ] && [ -z "${AR:-}" ]; then # Meson may choose one that is too old for this Clang's bitcode
  ! own=$(command -v "$($CC -print-prog-name=llvm-ar)") || export AR="$own"
fi

mkdir -p "${2:-$source/build}"
build=$(cd "${2:-$source/build}" && pwd -P)
cd "$source"
build() {
  set -- "-Doptimization_profile=$profile" "-Doptimization_stage=$1"
{% for profile in project.offered if profile.configure %}
  [ "$profile" != {{ profile.name }} ] || set -- "$@" {{ profile.configure | sh_words }}
{% endfor %}
  if [ -f "$build/build.ninja" ]; then meson configure "$build" "$@"; else meson setup "$build" {{ options | sh_words }} "$@"; fi
  ninja -C "$build" {{ goals | sh_words }}
}
{% endblock %}
