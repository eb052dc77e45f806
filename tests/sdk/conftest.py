import os

import pytest

from support import ROOT, Server

ACCOUNTS = ("ANTHROPIC_", "OPENAI_", "LANGCHAIN_", "LANGSMITH_", "LOGFIRE_", "OTEL_")

# Neither a proxy, nor the developer's own account, nor any telemetry may come into these tests.
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
for name in [name for name in os.environ if name.startswith(ACCOUNTS)]:
    del os.environ[name]
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "true", "LANGSMITH_TRACING": "false"}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    rules = ROOT / "examples/refuse.rules"
    with Server(tmp_path_factory.mktemp("server"), "--refuse", rules, "--context", "2048") as it:
        yield it


@pytest.fixture(scope="session")
def capable_server(tmp_path_factory):
    """The smallest model that decides by itself when to call, and when it has its answer."""
    with Server(tmp_path_factory.mktemp("capable"), model="smollm2-360m") as it:
        yield it
