# The backend chooses which of Cargo's profiles to build. This wrapper lays the settings over that one.
OPTIMIZE_CARGO=$(command -v "${CARGO:-cargo}") || fail "cargo was not found"
case $profile in
{% for name, each in settings.items() %}
  {{ name }}) OPTIMIZE_SETTINGS={{ each | sh }} ;;
{% endfor %}
esac
cat >"$work/bin/cargo" <<'END'
#!/bin/sh
name=dev last=''
for word; do
  case $last,$word in
    *,--) break ;;
    --profile,* | *,--profile=*) name=${word#--profile=} ;;
    *,--release | *,-r) name=release ;;
  esac
  last=$word
done
case " $* " in *" build "* | *" rustc "*)
  for setting in $OPTIMIZE_SETTINGS; do export "CARGO_PROFILE_$(echo "$name" | tr a-z- A-Z_)_$setting"; done ;;
esac
exec "$OPTIMIZE_CARGO" "$@"
END
chmod +x "$work/bin/cargo"
{% if project.bolts %}
[ -z "$bolt" ] || { echo '#!/bin/sh' >"$work/bin/strip" && chmod +x "$work/bin/strip"; } # BOLT needs the symbols
{% endif %}
export OPTIMIZE_CARGO OPTIMIZE_SETTINGS
with_flags() {
  rm -rf "$work/target" # Cargo can't see that the flags changed
  CARGO_TARGET_DIR=$work/target CARGO_BUILD_BUILD_DIR=$work/target \
    CARGO=$work/bin/cargo RUSTC_WRAPPER=$work/bin/rustc-wrapper PATH=$work/bin:$PATH "$@"
}
