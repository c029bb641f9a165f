#!/bin/sh
# Builds with an optimisation profile: see {{ recipe.page }}.
{% set listed = profiles | default(recipe.offered) %}
set -eu
source=$(cd "$(dirname "$0")" && pwd -P)
work=$source/.optimize
fail() { echo "optimize.sh: $*" >&2; exit 1; }

profile=${1:-} lto='' small='' pgo='' bolt=''{{ " skip=''" if recipe.bolts }}
case $profile in
{% for profile in listed %}
  {{ profile.name }}){{ " lto=" ~ profile.lto if profile.lto }}{% for key in ("small", "pgo", "bolt") if profile[key] %} {{ key }}=1{% endfor %}{{ " skip=" ~ ("-skip-funcs=" ~ recipe.skipped_by_bolt(profile)) | sh if profile.bolt and recipe.skipped_by_bolt(profile) }} ;;
{% endfor %}
  *) fail "name a profile: {{ listed | map(attribute="name") | join(", ") }}" ;;
esac

rm -rf "$work" && mkdir -p "$work/bin" "$work/counts"
echo '*' >"$work/.gitignore"
echo 'Signature: 8a477f597d28d172789f06886806bc55' >"$work/CACHEDIR.TAG"
{% block build %}{% endblock %}
{% if recipe.trains %}

# TRAINING names a program that trains in place of these runs. It is given the build's folder.
train() (
  cd "${TRAINING_DIR:-$source}"{{ ("/" ~ recipe.training_folder) | sh if recipe.training_folder != "." and not recipe.trains_outside }}
{% if recipe.trains_outside %}
  [ -n "${TRAINING_DIR:-}" ] || cd {{ recipe.training_folder | sh }}
{% endif %}
{% if recipe.prefix or "$RUNNER" in runs | join %}
  RUNNER=${RUNNER-{{ recipe.prefix | sh_words | sh }}}
{% endif %}
  unset LLVM_PROFILE_FILE
{% block before_training %}{% endblock %}
  [ -z "${TRAINING:-}" ] || exec "$TRAINING" "$build"
{% for run in runs %}
  {{ run }}
{% endfor %}
) >/dev/null

if [ "$pgo" ]; then
  build generate
  rm -rf "$work/counts" # the build may have run its own programs
  train
  [ -d "$work/counts" ] || fail "training recorded nothing: it must run the programs in $build to their end"
  [ -z "$profdata" ] || "$profdata" merge "$work/counts" -o "$work/counts.profdata"
  build use
else
  build plain
fi
{% else %}

build plain
{% endif %}
{% if recipe.bolts %}

if [ "$bolt" ]; then
  tool=$(command -v llvm-bolt || ls -d /usr/lib/llvm-*/bin/llvm-bolt | tail -n 1)
  [ -x "$tool" ] || fail "llvm-bolt was not found"
  tools=$(dirname "$(readlink -f "$tool")") # only from there does it find its runtime
  # Each file keeps its time, so that the build sees no reason to link it again.
  rewrite() {
    "$tools/llvm-bolt" "$kept" -o "$kept.new" $skip "$@" >/dev/null
    rm "$file" && mv "$kept.new" "$file" && touch -r "$kept" "$file"
  }
  number=0
  for file in {{ bolted | join(" ") }}; do
    kept=$work/linked-$((number += 1))
    cp -p "$file" "$kept" && mkdir "$kept.samples"
    rewrite -instrument -no-huge-pages "-instrumentation-file=$kept.samples/counts" -instrumentation-file-append-pid
  done
  train
  number=0
  for file in {{ bolted | join(" ") }}; do
    kept=$work/linked-$((number += 1))
    "$tools/merge-fdata" "$kept.samples" -o "$kept.fdata"
    rewrite "-data=$kept.fdata" {{ bolt_options[:3] | join(" ") }} \
      {{ bolt_options[3:] | join(" ") }}
{% block after_bolt %}{% endblock %}
  done
fi
{% endif %}
{% block finish %}{% endblock %}
