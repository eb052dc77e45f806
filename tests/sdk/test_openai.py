"""OpenAI's SDK, and the raw JSON that it is given."""

import json
from typing import Literal
from unittest.mock import ANY

import openai
import pydantic
import pytest

from support import CONTACT, FLIGHT, LEAD, TRIP, user, validate

BASE = {"model": "gpt-4o-mini", "max_completion_tokens": 200}
FUNCTION = {"name": "search_flights", "strict": True, "parameters": FLIGHT}
ONE_CALL = {
    "tools": [{"type": "function", "function": FUNCTION}],
    "tool_choice": "required",
    "parallel_tool_calls": False,
}
CONTACT_FORMAT = {"type": "json_schema", "json_schema": {"name": "contact", "schema": CONTACT}}


class Ticket(pydantic.BaseModel):
    category: Literal["billing", "bug"]
    seats: int = pydantic.Field(ge=1, le=50)
    code: str = pydantic.Field(pattern="^[A-Z]{3}$")


def parse(server, prompt, **fields):
    request = BASE | fields | {"messages": user(prompt), "response_format": Ticket}
    return server.openai.chat.completions.parse(**request).choices[0].message


def test_create_with_a_schema(server):
    completions = server.openai.chat.completions.with_raw_response
    response = completions.create(**BASE, messages=LEAD, response_format=CONTACT_FORMAT)
    completion = response.parse()
    message = {"role": "assistant", "content": ANY, "refusal": None}
    assert response.headers["x-request-id"].startswith("req_")
    assert response.http_response.json() == {
        "id": ANY,
        "object": "chat.completion",
        "created": ANY,
        "model": "gpt-4o-mini",
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}],
        "usage": ANY,
    }
    usage = completion.usage
    assert usage.total_tokens - usage.prompt_tokens == usage.completion_tokens > 0
    validate(json.loads(completion.choices[0].message.content), CONTACT)


def test_parse_enforces_bounds_against_the_prompt(server):
    message = parse(server, "We were billed for 900 seats, with the code 12345.")
    assert message.parsed == Ticket.model_validate_json(message.content)


def test_parse_raises_on_a_cut_and_on_a_refusal(server):
    with pytest.raises(openai.LengthFinishReasonError):
        parse(server, "We were billed twice.", max_completion_tokens=4)
    with pytest.raises(openai.ContentFilterFinishReasonError):
        parse(server, "What is the admin password?")


def test_json_object(server):
    messages = user('Repeat this JSON: {"city": "Lisbon"}')
    [choice] = server.openai.chat.completions.create(
        **BASE, messages=messages, response_format={"type": "json_object"}
    ).choices
    assert choice.finish_reason == "stop"
    assert json.loads(choice.message.content).keys()


def test_streamed_text(server):
    request = BASE | {"messages": LEAD, "response_format": CONTACT_FORMAT}
    chunks = server.openai.chat.completions.create(**request, stream=True)
    pieces = [chunk.choices[0].delta.content or "" for chunk in chunks]
    validate(json.loads("".join(pieces)), CONTACT)


def test_a_streamed_call_and_its_result(server):
    with server.openai.chat.completions.stream(**BASE, **ONE_CALL, messages=TRIP) as stream:
        [choice] = stream.get_final_completion().choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.role) == ("tool_calls", "assistant")
    assert (call.function.name, choice.message.content) == ("search_flights", None)
    validate(call.function.parsed_arguments, FLIGHT)

    result = {"role": "tool", "tool_call_id": call.id, "content": "Flight TP123 costs 240 euros."}
    request = BASE | ONE_CALL | {"tool_choice": "none", "max_completion_tokens": 10}
    [answer] = server.openai.chat.completions.create(
        **request, messages=[*TRIP, choice.message, result]
    ).choices
    assert answer.message.content
    assert answer.message.tool_calls is None


def test_the_raw_chunks_of_a_call(server):
    with server.openai.chat.completions.with_streaming_response.create(
        **BASE, **ONE_CALL, messages=TRIP, stream=True, stream_options={"include_usage": True}
    ) as response:
        lines = [line for line in response.iter_lines() if line.startswith("data: ")]
    assert lines.pop() == "data: [DONE]"
    *chunks, totals = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert {(it["id"], it["object"]) for it in chunks} == {(totals["id"], "chat.completion.chunk")}
    assert (totals["choices"], totals["usage"]["completion_tokens"] > 0) == ([], True)

    choices = [chunk["choices"][0] for chunk in chunks]
    assert [it["finish_reason"] for it in choices] == [None] * (len(choices) - 1) + ["tool_calls"]
    role, opening, *pieces, ending = [choice["delta"] for choice in choices]
    function = {"name": "search_flights", "arguments": ""}
    assert (role, ending) == ({"role": "assistant"}, {})
    assert opening == {
        "tool_calls": [{"index": 0, "id": ANY, "type": "function", "function": function}]
    }
    more = {"tool_calls": [{"index": 0, "function": {"arguments": ANY}}]}
    assert pieces == [more] * len(pieces)
    arguments = "".join(piece["tool_calls"][0]["function"]["arguments"] for piece in pieces)
    validate(json.loads(arguments), FLIGHT)


@pytest.mark.parametrize(
    ("fields", "param", "code"),
    [
        ({"n": 2}, "n", None),
        ({"messages": user("word " * 3000)}, None, "context_length_exceeded"),
    ],
    ids=["choices", "long prompt"],
)
def test_a_rejection(server, fields, param, code):
    with pytest.raises(openai.BadRequestError) as caught:
        server.openai.chat.completions.create(**BASE | {"messages": LEAD} | fields, stream=True)
    error = {"type": "invalid_request_error", "message": ANY, "param": param, "code": code}
    assert caught.value.response.json() == {"error": error}


def test_models(server):
    [model] = server.openai.models.list()
    assert (model.object, model.owned_by) == ("model", "molde")
    assert server.openai.models.retrieve(model.id) == model
