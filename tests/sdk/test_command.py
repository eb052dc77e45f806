"""`molde serve` as a process: its options, log, metrics and signals."""

import signal
from urllib.request import urlopen

import anthropic
import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import KEY, Server, closed, output, spawn, user

BASE = {"model": "any", "max_tokens": 100, "messages": user("Is water wet?")}
FLAG = closed(answer={"type": "boolean"})


def metrics(server):
    with urlopen(f"{server.url}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([it.name, *it.labels.values()]): it.value for it in samples}


def test_metrics_and_the_log_count_a_request_and_hold_none_of_it(server):
    server.anthropic.messages.create(**BASE, output_config=output(FLAG))
    before = metrics(server)
    message = server.anthropic.messages.create(**BASE, output_config=output(FLAG))
    # Refusals are cached too, so no other test may send this one.
    impossible = {"type": "null", "const": "metrics"}
    with pytest.raises(anthropic.BadRequestError):
        server.anthropic.messages.create(**BASE, output_config=output(impossible))
    gain = {name: value - before.get(name, 0) for name, value in metrics(server).items()}
    expected = {
        "molde_replies_total end_turn": 1,
        "molde_schema_refusals_total": 1,
        "molde_schema_cache_total hit": 1,
        "molde_schema_cache_total miss": 1,
        "molde_prompt_tokens_total hit": message.usage.cache_read_input_tokens,
        "molde_http_requests_total /v1/messages 200": 1,
        "molde_http_requests_total /v1/messages 400": 1,
        "molde_reply_seconds_count": 1,
        "molde_first_token_seconds_bucket 600": 1,
        "molde_queue_depth": 0,
    }
    assert {name: gain[name] for name in expected} == expected
    written = [gain[f"molde_output_tokens_total {origin}"] for origin in ["forced", "sampled"]]
    assert (sum(written), min(written) > 0) == (message.usage.output_tokens, True)

    assert "/v1/messages status=200" in server.wait_for(message._request_id)
    assert not any(word in server.log.read_text() for word in ["water", "answer"])


def test_hosted_mode_behind_a_key(tmp_path):
    with Server(tmp_path, "--hosted", "--api-key", KEY) as server:
        bounded = output(closed(age={"type": "integer", "minimum": 0}))
        with pytest.raises(anthropic.BadRequestError, match="minimum.* is not supported"):
            server.anthropic.messages.create(**BASE, output_config=bounded)
        tools = [{"name": f"t{n}", "strict": True, "input_schema": FLAG} for n in range(21)]
        with pytest.raises(anthropic.BadRequestError, match="Too many strict tools"):
            server.anthropic.messages.create(**BASE, tools=tools)
        with pytest.raises(openai.BadRequestError, match="additionalProperties"):
            server.openai.chat.completions.create(**BASE, response_format={"type": "json_object"})
        assert server.openai.chat.completions.create(**BASE | {"max_tokens": 1}).choices

        for sdk, client in zip([anthropic, openai], server.clients("wrong"), strict=True):
            with pytest.raises(sdk.AuthenticationError):
                client.models.list()
        assert KEY not in server.log.read_text()


def test_a_public_address_needs_a_key(tmp_path):
    log = tmp_path / "log"
    process = spawn("--host", "0.0.0.0", "--port", "0", log=log)
    try:
        assert process.wait(60) == 2
    finally:
        process.kill()
    assert "set MOLDE_API_KEY" in log.read_text()


def test_a_port_that_is_taken(server, tmp_path):
    log = tmp_path / "log"
    assert spawn("--port", server.url.rsplit(":")[-1], log=log).wait(60) == 1
    assert "cannot listen on 127.0.0.1" in log.read_text()


def long_stream(server, max_tokens):
    schema = output({"type": "string", "minLength": 100_000})
    return server.anthropic.messages.stream(
        **BASE | {"max_tokens": max_tokens, "output_config": schema}
    )


def test_sigterm_lets_a_stream_finish(tmp_path):
    with Server(tmp_path) as server:
        with long_stream(server, 40) as stream:
            server.process.terminate()
            server.wait_for("Finishing")
            with pytest.raises(anthropic.APIConnectionError):
                server.anthropic.models.list()
            assert stream.get_final_message().usage.output_tokens == 40
        assert server.process.wait(60) == 0


def test_a_second_signal_cuts_a_stream_and_the_client_can_tell(tmp_path):
    with Server(tmp_path) as server, long_stream(server, 8000) as stream:
        server.process.terminate()
        server.wait_for("Finishing")
        server.process.send_signal(signal.SIGINT)
        with pytest.raises(Exception, match="incomplete chunked read|Connection error"):
            stream.get_final_message()
        assert server.process.wait(60) == 3
