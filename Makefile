# Each target first installs the build tools that are missing (see scripts/setup.sh).

.PHONY: demo test lint sdk load corpus install setup python

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
VENV := $(TARGET)/venv
WITH_BINARY := MOLDE_BINARY="$(TARGET)/debug/molde"
PYTEST := $(WITH_BINARY) "$(VENV)/bin/pytest" --quiet tests/sdk
# Builds the binary with the dependencies' features as the tests have them, so nothing is built twice.
BUILD := cargo test --locked --workspace --no-run --test cli
# The tests on the public corpora in MOLDE_CORPORA. Any other run shows them as ignored.
CORPUS_TESTS := cargo test --locked --workspace --tests -- --ignored corpus_

# Fetches a small model (726 MB, once) and extracts a contact from one sentence.
demo: setup
	cargo run --locked --bin molde -- generate --model smollm2-360m --schema examples/contact.json \
	  "John Smith (john@example.com) wants the Enterprise plan and asked for a demo."

# Every test and doctest, then the SDKs against the server. Some fetch smollm2-135m (271 MB, once).
test: lint
	cargo test --locked --workspace
	test -z "$$MOLDE_CORPORA" || $(CORPUS_TESTS)
	$(PYTEST)

lint: python
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	RUSTDOCFLAGS="--deny warnings" cargo doc --locked --workspace --no-deps
	scripts/check-dependencies.sh
	"$(VENV)/bin/ruff" format --no-cache --check tests/sdk
	"$(VENV)/bin/ruff" check --no-cache tests/sdk

# The part of `make test` that drives the server with Anthropic's and OpenAI's Python SDKs.
sdk: python
	$(BUILD)
	$(PYTEST)

# 500 requests from 32 clients against the real binary on smollm2-135m. It takes minutes.
load: setup
	$(BUILD)
	$(WITH_BINARY) cargo test --locked --workspace --test server -- --ignored --nocapture

# The part of `make test` that replays the public corpora in MOLDE_CORPORA, with its figures shown.
corpus: setup
	$(CORPUS_TESTS) --nocapture

# Builds for this machine's CPU. With PORTABLE=1 it builds for any, which on x86-64 means any with AVX2.
install: setup
	$(if $(PORTABLE),,RUSTFLAGS="$$RUSTFLAGS -C target-cpu=native") cargo install --locked --path crates/molde-cli

setup:
	@scripts/setup.sh

python:
	@scripts/setup.sh --python
	@scripts/venv.sh "$(VENV)" tests/sdk/requirements.txt
