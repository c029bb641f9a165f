#!/bin/sh
# Builds with an optimisation profile: see {{ project.page }}.
{% set listed = profiles | default(project.offered) %}
set -eu
source=$(cd "$(dirname "$0"){{ "/.." * project.placed("").count("/") }}" && pwd -P)
work=$source/.optimize
fail() { echo "optimize.sh: $*" >&2; exit 1; }

profile=${1:-} pgo='' bolt=''{{ " skip=''" if project.bolts }}{{ " context=''" if project.recounts }}
case $profile in
{% for profile in listed %}
  {{ profile.name }}){{ " pgo=1" if profile.pgo }}{{ " context=1" if profile.recounts }}{{ " bolt=" ~ project.recipe(profile).bolt | join(" ") | sh if profile.bolt }}{{ " skip=" ~ ("-skip-funcs=" ~ project.skipped_by_bolt(profile)) | sh if profile.bolt and project.skipped_by_bolt(profile) }} ;;
{% endfor %}
  *) fail "name a profile: {{ listed | map(attribute="name") | join(", ") }}" ;;
esac

rm -rf "$work" && mkdir -p "$work/bin" "$work/counts"
echo '*' >"$work/.gitignore"
echo 'Signature: 8a477f597d28d172789f06886806bc55' >"$work/CACHEDIR.TAG"
{% block build %}{% endblock %}
{% if project.trains %}

# TRAINING names a program that trains in place of these runs. It is given the build's folder.
train() (
  cd "${TRAINING_DIR:-$source}"{{ ("/" ~ project.training_folder) | sh if project.training_folder != "." and not project.trains_outside }}
{% if project.trains_outside %}
  [ -n "${TRAINING_DIR:-}" ] || cd {{ project.training_folder | sh }}
{% endif %}
{% if project.prefix or "$RUNNER" in runs | join %}
  RUNNER=${RUNNER-{{ project.prefix | sh_words | sh }}}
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
{% if project.recounts %}
  if [ "$context" ]; then # count again, after inlining
    build recount
    rm -rf "$work/counts"
    train
    mv "$work/counts.profdata" "$work/first.profdata"
    "$profdata" merge "$work/counts" "$work/first.profdata" -o "$work/counts.profdata"
  fi
{% endif %}
  build use
else
  build plain
fi
{% else %}

build plain
{% endif %}
{% if project.bolts %}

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
    rewrite {{ instrument | join(" ") }} "-instrumentation-file=$kept.samples/counts" -instrumentation-file-append-pid
  done
  train
  number=0
  for file in {{ bolted | join(" ") }}; do
    kept=$work/linked-$((number += 1))
    "$tools/merge-fdata" "$kept.samples" -o "$kept.fdata"
    rewrite "-data=$kept.fdata" $bolt
{% block after_bolt %}{% endblock %}
  done
fi
{% endif %}
{% block finish %}{% endblock %}
