"""Streams, threads, asyncio, signals and exits. An endless request shows what is not waited for."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

import molde_llm

SHORT = {"type": "array", "items": {"type": "string", "maxLength": 8}, "minItems": 2, "maxItems": 3}


@pytest.fixture
def single(engine):
    """With one slot, a request runs only once the one before has ended."""
    with molde_llm.Engine(engine.path, parallel=1, context=2048) as it:
        yield it


def test_the_pieces_of_a_stream_make_its_reply(engine):
    stream = engine.stream("Name some fruits.", SHORT)
    pieces = list(stream)
    assert len(pieces) > 1
    assert "".join(pieces) == stream.reply().text
    kinds = [event["type"] for event in engine.stream("Hello", max_tokens=2).events()]
    assert (kinds[0], kinds[-1]) == ("message_start", "message_stop")


def test_another_thread_runs_and_cancels_while_one_waits(engine, endless):
    stream = engine.stream("Talk.", **endless)
    threading.Timer(0.1, stream.cancel).start()
    with pytest.raises(molde_llm.GenerationError, match="cancelled"):
        stream.reply()


def test_asyncio_shares_the_engine(engine, endless):
    async def pieces():
        stream = engine.stream("Name some fruits.", SHORT)
        return "".join([piece async for piece in stream]), (await stream.areply()).text

    async def main():
        slow = asyncio.create_task(engine.acreate("Talk.", **endless))
        many = (engine.aparse(f"Is {n} odd?", bool) for n in range(12))
        results = await asyncio.gather(pieces(), engine.amap(["Is 1 odd?"], bool), *many)
        assert not slow.done()
        slow.cancel()
        return results

    (streamed, whole), [mapped], *answers = asyncio.run(main())
    assert streamed == whole
    assert {type(answer) for answer in [mapped.value, *answers]} == {bool}


def test_cancelling_a_task_cancels_its_request(engine, endless):
    async def main():
        stream = engine.stream("Talk.", **endless)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(stream.areply(), 0.1)
        with pytest.raises(molde_llm.GenerationError, match="cancelled"):
            await stream.areply()
        # The loop's end waits for the thread, which would take hours over these.
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(engine.amap(["Talk."] * 1000, **endless), 0.5)

    asyncio.run(main())


@pytest.mark.parametrize("call", ["parse", "map", "fit"])
def test_ctrl_c_ends_a_call_and_the_engine_goes_on(single, endless, call):
    examples = [(f"{n} " + "word " * 200, n % 2 == 0) for n in range(2000)]
    calls = {
        "parse": lambda: single.parse("Talk.", **endless),
        "map": lambda: single.map(["Talk."] * 1000, **endless),
        "fit": lambda: single.fit(examples, bool),
    }

    def interrupted():
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        calls[call]()

    # A process in the background of a script starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupted()
    finally:
        signal.signal(signal.SIGINT, before)
    assert isinstance(single.parse("Is 1 odd?", bool), bool)


def test_closing_cancels_what_is_under_way(single, endless):
    stream = single.stream("Talk.", **endless)
    single.close()
    with pytest.raises(molde_llm.GenerationError, match="cancelled"):
        stream.reply()
    with pytest.raises(molde_llm.GenerationError, match="closed"):
        single.parse("Is 1 odd?", bool)


def test_a_fork_is_told_and_an_exit_in_mid_pass_is_clean(engine, endless):
    program = f"""
import os, sys, molde_llm
engine = molde_llm.Engine({str(engine.path)!r})
stream = engine.stream("Talk.", **{endless})
next(iter(stream))
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
try:
    engine.parse("Is 1 odd?", bool)
except molde_llm.GenerationError as error:
    print(error)
"""
    command = [sys.executable, "-W", "ignore", "-c", program]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "fork" in ended.stdout


def test_a_model_that_cannot_be_loaded_is_a_typed_error(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"GGUF and no more")
    for name in ["bad.gguf", "missing.gguf"]:
        with pytest.raises(molde_llm.LoadError, match=name):
            molde_llm.Engine(tmp_path / name)
    with pytest.raises(molde_llm.LoadError, match="not a fit"):
        molde_llm.Fit.load(tmp_path / "bad.gguf")
