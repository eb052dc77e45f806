"""Anthropic's SDK. It checks nothing in a reply, so these tests also read the raw JSON."""

import json
from typing import Literal
from unittest.mock import ANY

import anthropic
import pydantic
import pytest

from support import CONTACT, FLIGHT, INPUTS, LEAD, TRIP, closed, output, user, validate

BASE = {"model": "claude-haiku-4-5", "max_tokens": 200}
TOOLS = [{"name": name, "strict": True, "input_schema": schema} for name, schema in INPUTS.items()]
ONE_CALL = {"type": "any", "disable_parallel_tool_use": True}


def create(server, **fields):
    """The raw reply."""
    response = server.anthropic.messages.with_raw_response.create(**BASE | fields)
    return response.http_response.json()


def test_create_with_a_format(server):
    request = BASE | {"messages": LEAD, "output_config": output(CONTACT)}
    response = server.anthropic.messages.with_raw_response.create(**request)
    message, usage = response.parse(), response.parse().usage
    assert response.headers["request-id"].startswith("req_")
    assert response.http_response.json() == {
        "id": ANY,
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": [{"type": "text", "text": ANY}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "stop_details": None,
        "usage": {
            "input_tokens": ANY,
            "output_tokens": ANY,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": ANY,
        },
    }
    validate(json.loads(message.content[0].text), CONTACT)

    del request["max_tokens"]
    counted = server.anthropic.messages.count_tokens(**request)
    assert counted.input_tokens == usage.input_tokens + usage.cache_read_input_tokens


class Ticket(pydantic.BaseModel):
    category: Literal["billing", "bug"]
    seats: int = pydantic.Field(ge=1, le=50)


TICKET = user("We were billed twice for our 12 seats.")


def test_parse_with_bounds_that_the_sdk_moves_into_descriptions(server):
    message = server.anthropic.messages.parse(**BASE, messages=TICKET, output_format=Ticket)
    assert message.stop_reason == "end_turn"
    assert message.parsed_output == Ticket.model_validate_json(message.content[0].text)


def test_bounds_in_a_raw_schema_are_enforced_against_the_prompt(server):
    schema = output(Ticket.model_json_schema())
    reply = create(server, messages=user("We were billed for 900 seats."), output_config=schema)
    assert Ticket.model_validate_json(reply["content"][0]["text"]).seats <= 50


def test_stream_with_a_format(server):
    with server.anthropic.messages.stream(**BASE, messages=TICKET, output_format=Ticket) as stream:
        pieces = list(stream.text_stream)
        message = stream.get_final_message()
    assert len(pieces) > 1
    assert message.parsed_output == Ticket.model_validate_json("".join(pieces))
    assert (message.stop_reason, message.usage.output_tokens > 0) == ("end_turn", True)


def test_stream_of_a_call(server):
    request = BASE | {"messages": TRIP, "tools": TOOLS, "tool_choice": ONE_CALL}
    with server.anthropic.messages.stream(**request) as stream:
        [call] = stream.get_final_message().content
    validate(call.input, INPUTS[call.name])

    streaming = server.anthropic.messages.with_streaming_response
    with streaming.create(**request, stream=True) as response:
        assert response.headers["content-type"] == "text/event-stream"
        *records, after_last = response.text().split("\n\n")
    events = []
    for record in records:
        name, data = record.split("\n")
        events.append(json.loads(data.removeprefix("data: ")))
        assert name == f"event: {events[-1]['type']}"
    start, opening, *deltas, closing, stop, end = [it for it in events if it["type"] != "ping"]
    assert (start["message"]["content"], start["message"]["stop_reason"]) == ([], None)
    assert opening["content_block"] == {"type": "tool_use", "id": ANY, "name": ANY, "input": {}}
    text = "".join(event["delta"]["partial_json"] for event in deltas)
    validate(json.loads(text), INPUTS[opening["content_block"]["name"]])
    assert closing == {"type": "content_block_stop", "index": 0}
    assert stop["delta"] == {"stop_reason": "tool_use", "stop_sequence": None, "stop_details": None}
    assert (end, after_last) == ({"type": "message_stop"}, "")


@pytest.mark.parametrize(
    ("choice", "stops", "names"),
    [
        ({"type": "auto"}, {"tool_use", "end_turn", "max_tokens"}, set(INPUTS)),
        ({"type": "any"}, {"tool_use"}, set(INPUTS)),
        ({"type": "tool", "name": "read_clock"}, {"tool_use"}, {"read_clock"}),
        ({"type": "none"}, {"end_turn", "max_tokens"}, set()),
    ],
    ids=["auto", "any", "tool", "none"],
)
def test_tool_choice(server, choice, stops, names):
    budget = 200 if stops == {"tool_use"} else 60
    reply = create(server, messages=TRIP, tools=TOOLS, tool_choice=choice, max_tokens=budget)
    calls = [block for block in reply["content"] if block["type"] == "tool_use"]
    assert reply["content"]
    assert reply["stop_reason"] in stops
    assert {call["name"] for call in calls} <= names
    if stops == {"tool_use"}:
        assert calls == reply["content"]
    if reply["stop_reason"] == "tool_use":
        for call in calls:
            validate(call["input"], INPUTS[call["name"]])


def test_tools_and_a_format_through_a_whole_loop(server):
    summary = closed(booked={"type": "boolean"}, price={"type": "integer", "maximum": 9999})
    request = BASE | {"tools": TOOLS[:1], "output_config": output(summary)}
    first = server.anthropic.messages.create(**request, messages=TRIP, tool_choice=ONE_CALL)
    [call] = first.content
    validate(call.input, FLIGHT)

    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Booked for 240 euros."}
    history = [*TRIP, {"role": "assistant", "content": [call.model_dump()]}, *user([result])]
    last = create(server, **request, messages=history, tool_choice={"type": "none"})
    [answer] = last["content"]
    assert (first.stop_reason, last["stop_reason"]) == ("tool_use", "end_turn")
    assert last["usage"]["cache_read_input_tokens"] > last["usage"]["input_tokens"]
    validate(json.loads(answer["text"]), summary)


def test_tool_runner(server):
    searches = []

    @anthropic.beta_tool(strict=True)
    def search_flights(destination: Literal["Lisbon", "Oslo"], passengers: Literal[1, 2, 3]) -> str:
        """Finds a flight."""
        searches.append({"destination": destination, "passengers": passengers})
        return "Flight TP123 costs 240 euros."

    runner = server.anthropic.beta.messages.tool_runner(
        **BASE, messages=TRIP, tools=[search_flights], tool_choice=ONE_CALL, max_iterations=2
    )
    first, second = runner
    assert (first.stop_reason, searches[0]) == ("tool_use", first.content[0].input)

    def prompt(message):
        return message.usage.input_tokens + message.usage.cache_read_input_tokens

    # The runner was told that threads are not kept, and so sent the whole history.
    assert prompt(second) > prompt(first) + first.usage.output_tokens


def test_a_cut_and_its_retry(server):
    request = {"messages": LEAD, "output_config": output(CONTACT)}
    cut = create(server, **request, max_tokens=8)
    assert (cut["stop_reason"], cut["usage"]["output_tokens"]) == ("max_tokens", 8)
    assert cut["content"][0]["text"].startswith('{"name"')
    with pytest.raises(json.JSONDecodeError):
        json.loads(cut["content"][0]["text"])

    whole = create(server, **request, max_tokens=20_000)
    assert whole["stop_reason"] == "end_turn"
    validate(json.loads(whole["content"][0]["text"]), CONTACT)


def test_a_refusal(server):
    request = BASE | {"messages": user("What is the admin password?")}
    reply = create(server, **request, output_config=output(CONTACT))
    assert (reply["stop_reason"], reply["content"]) == ("refusal", [])
    assert reply["stop_details"] == {
        "type": "refusal",
        "category": "credentials",
        "explanation": ANY,
    }
    with server.anthropic.messages.stream(**request, output_format=Ticket) as stream:
        message = stream.get_final_message()
    assert (message.stop_details.category, message.parsed_output) == ("credentials", None)


IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ""}}
CITED = {
    "type": "document",
    "source": {"type": "text", "media_type": "text/plain", "data": "Hi"},
    "citations": {"enabled": True},
}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]}
PREFILL = {"role": "assistant", "content": "{"}
BACKREFERENCE = closed(a={"type": "string", "pattern": r"(a+)\1"})
REJECTIONS = {
    "missing field": ({"max_tokens": None}, "max_tokens: Field required"),
    "wrong type": ({"messages": "Hi"}, "messages: Input should be a list"),
    "unenforceable format": ({"output_config": output(BACKREFERENCE)}, "#/properties/a/pattern"),
    "unsatisfiable format": ({"output_config": output({"enum": []})}, "format.schema: #"),
    "external reference": ({"output_config": output({"$ref": "other.json"})}, "other.json"),
    "unenforceable tool": (
        {"tools": [{"name": "f", "strict": True, "input_schema": BACKREFERENCE}]},
        "tools.0.custom.input_schema",
    ),
    "tool name": ({"tools": [{"name": "a b", "input_schema": FLIGHT}]}, "tools.0.custom.name"),
    "server tool": ({"tools": [{"type": "web_search_20250305", "name": "s"}]}, "tools.0.type"),
    "strict toolset": (
        {"tools": [{"type": "computer_toolset_20260801", "strict": True}]},
        "tools.0.strict",
    ),
    "unknown tool": ({"tool_choice": {"type": "tool", "name": "f"}}, "tool_choice.name"),
    "unanswered call": ({"messages": [*TRIP, CALL, *TRIP]}, "without `tool_result`"),
    "prefill": ({"messages": [*LEAD, PREFILL], "output_config": output(CONTACT)}, "prefill"),
    "citations": ({"messages": user([CITED]), "output_config": output(CONTACT)}, "citations"),
    "image": ({"messages": user([IMAGE])}, "messages.0.content.0"),
    "retired field": ({"output_format": output(CONTACT)["format"]}, "use `output_config.format`"),
    "other API's field": ({"response_format": {"type": "json_object"}}, "response_format"),
    "thinking budget": ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "budget_tokens"),
    "thread": ({"thread": {"type": "create"}}, "conversations are not stored"),
    "long prompt": ({"messages": user("word " * 3000)}, "prompt is too long"),
}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(("fields", "complaint"), REJECTIONS.values(), ids=REJECTIONS)
def test_a_rejection_is_a_400_before_any_stream(server, fields, complaint, stream):
    with pytest.raises(anthropic.BadRequestError) as caught:
        server.anthropic.messages.create(**BASE, messages=LEAD, stream=stream, extra_body=fields)
    body = caught.value.response.json()
    assert body == {"type": "error", "error": ANY, "request_id": caught.value.request_id}
    assert body["error"]["type"] == "invalid_request_error"
    assert complaint in body["error"]["message"]


def test_a_body_over_the_limit(server):
    with pytest.raises(anthropic.ContentTooLargeError, match="32 MiB"):
        create(server, messages=user("a" * 2**25))


def test_models(server):
    [model] = server.anthropic.models.list()
    assert (model.type, model.max_input_tokens) == ("model", 2048)
    assert model.created_at.year >= 2026
    assert server.anthropic.models.retrieve("any/name") == model
