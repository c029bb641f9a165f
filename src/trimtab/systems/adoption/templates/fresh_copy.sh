copy_source() {
  rm -rf "$1" && mkdir "$1"
  tar -C "$source" -cf - --exclude=./.optimize --exclude=./.trimtab --exclude=./.venv{{ " --exclude=./build" if without_build is defined }}{{ " --exclude=./target" if rustflags is defined }} . | tar -C "$1" -xf -
}
