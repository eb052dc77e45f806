import os

import pytest

from support import ROOT, Server

# Neither a proxy nor the developer's own account may come into these tests.
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
    del os.environ[name]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    rules = ROOT / "examples/refuse.rules"
    with Server(tmp_path_factory.mktemp("server"), "--refuse", rules, "--context", "2048") as it:
        yield it
