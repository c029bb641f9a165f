{% extends "script.sh" %}
{% block build %}

{% if rustflags is defined %}
{% include "rust_wrappers.sh" %}

{% include "cargo_wrapper.sh" %}
{% else %}
{% include "wrappers.sh" %}
{% if has_rust %}
wrap 'exec cargo "$@"' cargo # the flags are not for what Cargo builds
{% endif %}
{% if project.config.project.strip %}
[ "$bolt" ] || link="$link -s"
{% endif %}
{% endif %}

{% with without_build = true %}{% include "fresh_copy.sh" %}{% endwith %}
PYTHON=$(command -v "${PYTHON:-python3}")
PATH=$PATH:$(dirname "$PYTHON")
build=$work/installed
{% set isolated = project.config.wheel.isolated %}
build() {
  write_flags "$1"
  copy_source "$work/source"
  rm -rf "$work/wheel" "$build"
  set --
{% for profile in project.offered if profile.configure %}
  [ "$profile" != {{ profile.name }} ] || set -- {{ profile.configure | sh_words }}
{% endfor %}
  with_flags "$PYTHON" -m pip wheel --no-deps{{ "" if isolated else " --no-build-isolation" }} --wheel-dir "$work/wheel" {{ options | sh_words }} "$@" "$work/source"{{ place | sh if place }}
{% if project.trains %}
  [ "$pgo$bolt" ] || return 0
  "$PYTHON" -m pip install --quiet --target "$build" "$work"/wheel/*.whl {{ project.config.wheel.requires | sh_words if isolated else "--no-deps" }}
  # A script's own folder comes first on sys.path, so the source tree would hide what is installed.
  cat >"$build/sitecustomize.py" <<'END'
import os, sys
from importlib.machinery import PathFinder
class InstalledFirst:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return None if path else PathFinder.find_spec(name, [os.path.dirname(__file__)])
sys.meta_path.insert(0, InstalledFirst)
END
  mkdir -p "$build/bin"
  printf '#!/bin/sh\nexec "$PYTHON" "$@"\n' | tee "$build/bin/python" >"$build/bin/python3"
  chmod +x "$build"/bin/python*
{% endif %}
}
{% endblock %}
{% block before_training %}
  export PYTHON PYTHONPATH="$build" PATH="$build/bin:$PATH" PYTHONDONTWRITEBYTECODE=1
{% endblock %}
{% block after_bolt %}
{% if project.config.project.strip %}
    "$tools/llvm-strip" "$file"
{% endif %}
    "$PYTHON" - "$work"/wheel/*.whl "$file" "${file#"$build"/}" <<'END'
import base64, hashlib, pathlib, sys, zipfile
wheel, file, name = sys.argv[1:]
with zipfile.ZipFile(wheel) as old:
    members = [(member, old.read(member)) for member in old.infolist()]
places = (name, "scripts/" + name.partition("bin/")[2], "platlib/" + name, "purelib/" + name)
name = next(member.filename for member, _ in members if member.filename.split(".data/", 1)[-1] in places)
new = pathlib.Path(file).read_bytes()
row = f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(new).digest()).decode().rstrip('=')},{len(new)}"
with zipfile.ZipFile(wheel, "w") as archive:
    for member, data in members:
        if member.filename.endswith(".dist-info/RECORD"):
            data = "".join(f"{row if each.startswith(name + ',') else each}\n" for each in data.decode().splitlines())
        archive.writestr(member, new if member.filename == name else data)
END
{% endblock %}
{% block finish %}

mkdir -p "${2:-$source/dist}"
cp -v "$work"/wheel/*.whl "${2:-$source/dist}"
{% endblock %}
