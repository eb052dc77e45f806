# Each target first installs the build tools that are missing (see scripts/setup.sh).

.PHONY: demo test lint packages wheels integrations sdk report load corpus templates install setup python package-tools node

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
VENV := $(TARGET)/venv
WITH_BINARY := MOLDE_BINARY="$(TARGET)/debug/molde"
PYTEST := $(WITH_BINARY) "$(VENV)/bin/pytest" --quiet tests/sdk
PYTHON_SOURCES := benches python scripts tests/python tests/sdk tests/templates
PACKAGE_VENV := $(TARGET)/package-venv
TORCH_VENV := $(TARGET)/torch-venv
PACKAGES := $(TARGET)/packages
WHEELS := $(TARGET)/wheels
RAY_TESTS := tests/python/integrations/test_ray.py
MYPY := -m mypy --config-file python/pyproject.toml --cache-dir "$(TARGET)/mypy" \
  python/grammar/molde_grammar python/llm/molde_llm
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

# Every test and doctest, the SDKs against the server, the Python packages, and reports in a browser. Some fetch smollm2-135m (271 MB, once).
test: lint
	cargo test --locked --workspace
	test -z "$$MOLDE_CORPORA" || { $(MAKE) templates && $(CORPUS_TESTS); }
	$(PYTEST)
	$(MAKE) packages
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

# The part of `make test` that runs both Python packages. Their modules come from the build that the
# other tests use, since a wheel's llama.cpp is a second and longer build. mypy leaves out the two
# files that need torch and Ray, which `make integrations` checks.
packages: package-tools
	cargo build --locked --workspace --lib --test cli
	rm -rf "$(PACKAGES)" && mkdir "$(PACKAGES)"
	for name in grammar llm; do \
	  cp -R python/$$name/molde_$$name "$(PACKAGES)" && \
	  ln "$(TARGET)/debug/libmolde_$${name}_python.so" "$(PACKAGES)/molde_$$name/_native.abi3.so" || exit; \
	done
	"$(PACKAGE_VENV)/bin/python" $(MYPY) --exclude '/(ray|transformers)\.py$$'
	"$(PACKAGE_VENV)/bin/python" -m mypy --cache-dir "$(TARGET)/mypy" --strict --ignore-missing-imports benches scripts
	cd "$(PACKAGES)" && "$(PACKAGE_VENV)/bin/python" -m mypy.stubtest --concise \
	  --mypy-config-file "$(CURDIR)/python/pyproject.toml" molde_grammar._native molde_llm._native
	PYTHONPATH="$(PACKAGES)" "$(PACKAGE_VENV)/bin/python" -m pytest --quiet tests/python/grammar tests/python/llm

# Both wheels, in target/wheels. auditwheel adds OpenMP, and names the oldest glibc that they run on.
wheels: export PATH := $(PACKAGE_VENV)/bin:$(PATH)
wheels: package-tools
	rm -rf "$(WHEELS)"
	cd python/grammar && maturin build --release --out "$(WHEELS)"
	cd python/llm && maturin build --release --out "$(WHEELS)/unrepaired"
	auditwheel repair --wheel-dir "$(WHEELS)" "$(WHEELS)"/unrepaired/*.whl
	rm -r "$(WHEELS)/unrepaired"

# The installed wheels: the tests of `make packages`, transformers on SmolLM2, and a Ray cluster of two nodes.
integrations: wheels
	scripts/torch-venv.sh "$(TORCH_VENV)" tests/python/requirements.txt tests/python/integrations/requirements.txt
	"$(TORCH_VENV)/bin/python" -m pip install --quiet --no-deps --force-reinstall "$(WHEELS)"/*.whl
	"$(TORCH_VENV)/bin/python" $(MYPY)
	"$(TORCH_VENV)/bin/python" -m pytest --quiet tests/python --ignore $(RAY_TESTS)
	MOLDE_MODEL=$$("$(TORCH_VENV)/bin/molde" pull smollm2-135m) "$(TORCH_VENV)/bin/python" scripts/loopback_only.py \
	  timeout 900 "$(TORCH_VENV)/bin/python" -m pytest --quiet $(RAY_TESTS)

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

package-tools:
	@scripts/setup.sh --python
	@scripts/venv.sh "$(PACKAGE_VENV)" tests/python/requirements.txt
