# Every target does its own set-up. Pass flags to the server with ARGS, as in `make serve ARGS="--port 9000"`.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
CLIP ?= $(SIGNSERVE_TEST_DATA)/wlasl/videos/69316.mp4
GLOSS ?= family

# Stops, before an environment is made, unless $(PYTHON)'s version `v` meets a condition.
require-python = @$(PYTHON) -c 'import sys; v = sys.version_info[:2]; \
	sys.exit(0 if $(1) else "This needs Python $(2), and $(PYTHON) is %d.%d. Name another: make PYTHON=python3.12" % v)'

.PHONY: serve test lint train-tools browser image

serve: .venv/serve.stamp
	$(BIN)/signserve serve $(ARGS)

# SLOW=1 adds the slow ones.
# The tests start hundreds of processes, which must not each compile the source, as with PYTHONDONTWRITEBYTECODE.
test: .venv/all.stamp browser examples/node_modules
	@$(BIN)/python -m compileall -q server models training
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(if $(SLOW),,-m "not slow") $(ARGS)

lint: .venv/all.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

train-tools: .venv/all.stamp

# The system's Chromium if there is one; else Debian's, where we may install it; else Playwright's own.
browser: .venv/all.stamp
	@if [ -n "$$SIGNSERVE_TEST_CHROMIUM" ] || command -v chromium || command -v chromium-browser || command -v google-chrome; then :; \
	elif [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi >/dev/null

# MediaPipe for the browser, TypeScript and axe. Without npm, the tests that need them are skipped.
examples/node_modules: examples/package.json
	@if command -v npm >/dev/null; then cd examples && npm install --silent --no-package-lock --no-audit --no-fund && touch node_modules; fi

# Builds the CPU image without Docker, and checks that it recognises CLIP as GLOSS. As root, on Debian.
image:
	docker/build_image.sh "$(CLIP)" "$(GLOSS)" dist/signserve.tar

$(BIN)/python:
	$(call require-python,v >= (3, 11),3.11 or later)
	$(PYTHON) -m venv .venv

.venv/serve.stamp: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the server in .venv"
	$(BIN)/python $(INSTALL) -c constraints.txt -e '.[formats]'
	@touch $@

.venv/all.stamp: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the server, training and test tools in .venv"
	$(BIN)/python $(INSTALL) -c constraints.txt -e '.[train,formats,ray,dev]'
	@touch $@ .venv/serve.stamp

# Google's runtime needs Python 3.12 or older and old numpy and protobuf, so it lives apart.
.venv-mediapipe: pyproject.toml constraints-mediapipe.txt
	$(call require-python,(3, 11) <= v <= (3, 12),3.11 or 3.12)
	$(PYTHON) -m venv $@
	$@/bin/python $(INSTALL) -c constraints-mediapipe.txt -e '.[mediapipe]' || { rm -rf $@; exit 1; }
	@touch $@
