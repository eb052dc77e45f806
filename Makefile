# Each target first installs the build tools that are missing (see scripts/setup.sh).

.PHONY: demo test lint sdk report load corpus templates install setup python node

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
VENV := $(TARGET)/venv
WITH_BINARY := MOLDE_BINARY="$(TARGET)/debug/molde"
PYTEST := $(WITH_BINARY) "$(VENV)/bin/pytest" --quiet tests/sdk
PYTHON_SOURCES := benches scripts tests/sdk tests/templates
TRL := $(TARGET)/trl-1.21.0
TEMPLATES := $(TARGET)/templates
NODE_BIN := tests/report/node_modules/.bin
REPORT_TESTS := $(WITH_BINARY) node --test tests/report/report.test.js
# Builds the binary with the dependencies' features as the tests have them, so nothing is built twice.
BUILD := cargo test --locked --workspace --no-run --test cli
# The tests on the public corpora in MOLDE_CORPORA. Any other run shows them as ignored.
CORPUS_TESTS := MOLDE_TEMPLATES="$(TEMPLATES)" cargo test --locked --workspace --tests -- --ignored corpus_

# Fetches a small model (726 MB, once) and extracts a contact from one sentence.
demo: setup
	cargo run --locked --bin molde -- generate --model smollm2-360m --schema examples/contact.json \
	  "John Smith (john@example.com) wants the Enterprise plan and asked for a demo."

# Every test and doctest, the SDKs against the server, and reports in a browser. Some fetch smollm2-135m (271 MB, once).
test: lint
	cargo test --locked --workspace
	test -z "$$MOLDE_CORPORA" || { $(MAKE) templates && $(CORPUS_TESTS); }
	$(PYTEST)
	$(REPORT_TESTS)

lint: python node
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	RUSTDOCFLAGS="--deny warnings" cargo doc --locked --workspace --no-deps
	scripts/check-dependencies.sh
	"$(VENV)/bin/ruff" format --no-cache --check $(PYTHON_SOURCES)
	"$(VENV)/bin/ruff" check --no-cache $(PYTHON_SOURCES)
	$(NODE_BIN)/eslint --config tests/report/eslint.config.js --max-warnings 0 crates tests/report tests/sdk
	$(NODE_BIN)/tsc --project tests/report

# The part of `make test` that drives the server with real clients.
sdk: python node
	$(BUILD)
	$(PYTEST)

# The part of `make test` that drives reports in headless Chromium.
report: node
	$(BUILD)
	$(REPORT_TESTS)

# 500 requests from 32 clients against the real binary on smollm2-135m. It takes minutes.
load: setup
	$(BUILD)
	$(WITH_BINARY) cargo test --locked --workspace --test server -- --ignored --nocapture

# The part of `make test` that replays the public corpora in MOLDE_CORPORA, with its figures shown.
corpus: templates
	$(CORPUS_TESTS) --nocapture

# Gathers the chat templates of MOLDE_CORPORA and of trl in target/templates, with what Jinja2 makes of them.
templates: python
	test -d "$(TRL)/trl" || "$(VENV)/bin/python" -m pip install --quiet --disable-pip-version-check \
	  --no-deps --target "$(TRL)" $(subst -,==,$(notdir $(TRL)))
	"$(VENV)/bin/python" tests/templates/render.py "$(TEMPLATES)" "$$MOLDE_CORPORA/templates" "$(TRL)/trl/chat_templates"

# Builds for this machine's CPU. With PORTABLE=1 it builds for any, which on x86-64 means any with AVX2.
install: setup
	$(if $(PORTABLE),,RUSTFLAGS="$$RUSTFLAGS -C target-cpu=native") cargo install --locked --path crates/molde-cli

setup:
	@scripts/setup.sh

node: tests/report/node_modules/.package-lock.json tests/sdk/node_modules/.package-lock.json
	@scripts/setup.sh --browser

%/node_modules/.package-lock.json: %/package-lock.json
	@scripts/setup.sh --browser
	npm ci --prefix $* --ignore-scripts --no-audit --no-fund

python:
	@scripts/setup.sh --python
	@scripts/venv.sh "$(VENV)" tests/sdk/requirements.txt
