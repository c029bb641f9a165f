{% extends "script.sh" %}
{% block build %}

cd "$source"
build=${CARGO_TARGET_DIR:-target}
case $build in /*) ;; *) build=$source/$build ;; esac
export CARGO_TARGET_DIR="$build" # training must find the programs, whatever your Cargo config says
cargo_profile=release-$(echo "$profile" | tr + _)
{% include "rust_wrappers.sh" %}

build() {
  write_flags "$1"
  set -- --profile "$cargo_profile"
  cargo clean --quiet "$@" # Cargo can't see that the flags changed
{% for profile in profiles if profile.configure %}
  [ "$profile" != {{ profile.name }} ] || set -- "$@" {{ profile.configure | sh_words }}
{% endfor %}
  RUSTC_WRAPPER=$work/bin/rustc-wrapper cargo build "$@" {{ options | sh_words }}
}
{% endblock %}
