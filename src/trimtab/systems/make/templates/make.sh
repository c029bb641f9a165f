{% extends "script.sh" %}
{% block build %}

{% include "wrappers.sh" %}

build=$source
cd "$build"
{% set cross = not project.compiler.platform.runs_here %}
{% if configures %}
[ -f configure ] || autoreconf --install
{% endif %}
build() {
  write_flags "$1"
{% for profile in project.offered if profile.configure %}
{% if loop.first %}
  case $profile in
{% endif %}
    {{ profile.name }}) set -- {{ profile.configure | sh_words }} ;;
{% if loop.last %}
    *) set -- ;;
  esac
{% endif %}
{% else %}
  set --
{% endfor %}
{% if configures %}
  [ -f "$work/configured" ] || CC=$(basename "${CC%% *}") CXX=$(basename "${CXX%% *}") sh ./configure {{ (["--host=" ~ project.compiler.platform.triple] if cross else []) | sh_words }}{{ " " if cross }}{{ options | sh_words }} "$@"
  touch "$work/configured"
  ${MAKE:-make} clean >/dev/null
  with_flags ${MAKE:-make} {{ goals | sh_words }}
{% else %}
  with_flags ${MAKE:-make} --always-make {{ 'CC="$(basename "$CC")" CXX="$(basename "$CXX")" ' if cross }}{{ (options + goals) | sh_words }} "$@"
{% endif %}
}
{% endblock %}
{% block finish %}
{% include "plain_archives.sh" %}
{% endblock %}
