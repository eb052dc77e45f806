# Each target first installs the build tools that are missing (see scripts/setup.sh).

.PHONY: demo test lint corpus install setup

# Fetches a small model (726 MB, once) and extracts a contact from one sentence.
demo: setup
	cargo run --locked --bin molde -- generate --model smollm2-360m --schema examples/contact.json \
	  "John Smith (john@example.com) wants the Enterprise plan and asked for a demo."

# Every test and doctest. Some fetch smollm2-135m (271 MB, once).
test: lint
	cargo test --locked --workspace
	@test -n "$$MOLDE_CORPORA" || echo "Skipped the checks on public corpora: MOLDE_CORPORA is not set."

lint: setup
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings

# The part of `make test` that replays the public corpora in MOLDE_CORPORA, with its figures shown.
corpus: setup
	cargo test --locked --workspace --test corpus -- --nocapture

install: setup
	cargo install --locked --path crates/molde-cli

setup:
	@scripts/setup.sh
