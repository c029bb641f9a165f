{% extends "script.sh" %}
{% block build %}

{% include "wrappers.sh" %}

{% include "fresh_copy.sh" %}
build=$work/build
build() (
  write_flags "$1"
  copy_source "$build" && cd "$build"
  set --
{% for profile in project.offered if profile.configure %}
  [ "$profile" != {{ profile.name }} ] || set -- {{ profile.configure | sh_words }}
{% endfor %}
  with_flags {{ command }} "$@"
)
{% endblock %}
{% block finish %}
{% include "plain_archives.sh" %}
echo "Built in $build"
{% endblock %}
