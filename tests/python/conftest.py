import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def checkpoint():
    """The folder of SmolLM2-135M as its makers publish it. The hub is asked only if it must be."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    cached = [try_to_load_from_cache(name, file) for file in files]
    if all(isinstance(path, str) for path in cached):
        return Path(cached[0]).parent
    return Path(snapshot_download(name, allow_patterns=files))


@pytest.fixture(scope="session")
def readme_example(root, tmp_path_factory):
    """Runs the example of a package's README, and gives what it prints and what it should."""

    def run(package):
        readme = (root / "python" / package / "README.md").read_text()
        code, printed = re.search(
            r"```python\n(.*?)```\s+```text\n(.*?)```", readme, re.DOTALL
        ).groups()
        folder = tmp_path_factory.mktemp("readme")
        return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True), printed

    return run
