profdata=''
{% if project.trains %}
if [ "$pgo" ]; then # the counts' format is tied to the release of LLVM
  llvm=$(${RUSTC:-rustc} -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
  profdata=$(command -v "$(${RUSTC:-rustc} --print target-libdir)/../bin/llvm-profdata" || command -v "llvm-profdata-$llvm") ||
    fail "PGO needs LLVM $llvm's llvm-profdata: rustup component add llvm-tools"
fi
{% endif %}

# RUSTFLAGS would replace the flags in your Cargo config, and reach build scripts too. A wrapper does neither.
cat >"$work/bin/rustc-wrapper" <<'END'
#!/bin/sh
case " $* " in
  *" proc-macro "* | *" build_script_"*) ;;
  *" --crate-type bin "*" opt-level="*) set -- "$@" "@$(dirname "$0")/flags" "@$(dirname "$0")/program" ;;
  *" opt-level="*) set -- "$@" "@$(dirname "$0")/flags" ;;
esac
exec "$@"
END
chmod +x "$work/bin/rustc-wrapper"

write_flags() {
  {
{% if project.trains %}
{% for flags in project.pgo_choices([project.compiler.dialect])[0].flags %}
    [ "$1" != {{ "generate" if loop.first else "use" }} ] || printf '%s\n' {{ flags.compile | with_paths }}
{% endfor %}
{% endif %}
{% for name, flags in rustflags.items() if flags %}
    [ "$profile" != {{ name }} ] || printf '%s\n' {{ flags | sh_words }}
{% endfor %}
    :
  } >"$work/bin/flags"
  : >"$work/bin/program"
{% for profile in profiles if project.recipe(profile).flags.program_link %}
  [ "$profile" != {{ profile.name }} ] || printf '%s\n' {{ project.recipe(profile).flags.program_link | sh_words }} >"$work/bin/program"
{% endfor %}
}
