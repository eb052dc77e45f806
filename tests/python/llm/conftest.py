import pytest

from molde_llm import Engine


@pytest.fixture(scope="session")
def engine():
    with Engine("smollm2-135m", context=2048) as it:
        yield it


@pytest.fixture(scope="session")
def endless():
    """A schema that the model cannot come to the end of, and the room to try for long."""
    return {"output": {"type": "string", "minLength": 100_000}, "max_tokens": 1900}
