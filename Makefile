PYTHON ?= python3
BIN := .venv/bin
CHECK_TOOLS := chromium fish make zsh
TEST_TOOLS := $(CHECK_TOOLS) autoconf automake ccache dwz gdb lldb-19 locales openssh-server \
	firefox-esr jq mold libmimalloc-dev libjemalloc-dev gcc-arm-none-eabi \
	clang-tools-19 gcc-mingw-w64-x86-64-posix wine wine64 gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
# The llvm-profdata of rustc's own LLVM.
RUST_TOOLS = $$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/llvm-\1/p')

# Where bytecode is not kept, pytest rewrites every test and plugin at each start.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo check test test-all lint dev test-tools

demo: .venv/run.installed
	@scripts/install-tools || true
	$(BIN)/trimtab demo

check: lint
	@scripts/install-tools $(CHECK_TOOLS) || true
	$(PYTEST) -m 'not needs_compiler'

test: lint test-tools
	$(PYTEST) -m 'not sweep' --durations 20

test-all: lint test-tools
	@scripts/install-other-toolchains || true
	$(PYTEST) --durations 20

test-tools:
	@command -v cargo >/dev/null || scripts/install-tools cargo-web rustc-web || true
	@scripts/install-tools $(TEST_TOOLS) $(RUST_TOOLS) || true

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

dev: .venv/dev.installed

.venv/%.installed: requirements/%.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("trimtab needs Python 3.11 or later: run make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv || { scripts/install-tools python3-venv && $(PYTHON) -m venv .venv; }
	$(BIN)/pip install --quiet --require-hashes -r $<
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@
