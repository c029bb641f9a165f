{% if archives %}

# An archive that is installed must hold machine code alone: only this compiler could link the LTO form.
case $compile in *-ffat-lto-objects*)
  objcopy=$($CC -print-prog-name=${clang:+llvm-}objcopy)
  for file in{% for each in archives %} "$build"/{{ each | sh }}{% endfor %}; do
    [ -f "$file" ] || continue
    touch -r "$file" "$work/time" # it keeps its time, so that the build sees no reason to make it again
    "$objcopy"{% for each in lto_sections %} -R {{ each | sh }}{% endfor %} "$file" && touch -r "$work/time" "$file" ||
      echo "optimize.sh: don't install $file, which still holds the LTO form. Clang needs version 18." >&2
  done ;;
esac
{% endif %}
