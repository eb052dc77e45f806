import datetime
import enum
import json
import pickle
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import AfterValidator, BaseModel, Field

import molde_llm
from molde_llm import Tool

TEXT = "Zoë Smith (zoe@example.com) asked for a demo."


class Contact(BaseModel):
    name: str
    email: str


@dataclass
class Plain:
    name: str
    email: str


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Bounded(BaseModel):
    count: int = Field(ge=70, le=79, alias="Count")
    checked: Annotated[int, AfterValidator(abs), Field(gt=500, lt=510)]
    code: str = Field(pattern=r"^[A-Z]{2}\d$")
    price: Decimal = Field(ge=100, le=101, multiple_of=1)
    sizes: set[Size] = Field(min_length=2)
    pair: tuple[bool, Annotated[str, Field(max_length=3)]]
    day: datetime.date


def test_the_readme_example_prints_what_it_says(readme_example):
    printed, promised = readme_example("llm")
    assert printed == promised


@pytest.mark.parametrize("output", [Contact, Plain, Contact.model_json_schema()])
def test_the_value_has_the_type_that_was_asked_for(engine, output):
    value = engine.create(TEXT, output, quote=True).valid_value
    assert isinstance(value, dict if isinstance(output, dict) else output)
    assert (value["email"] if isinstance(value, dict) else value.email) in TEXT


@pytest.mark.parametrize("seed", range(3))
def test_bounds_are_enforced_against_the_text(engine, seed):
    text = "Count 3, checked 2, code abc, price 5.50, no sizes."
    reply = engine.create(text, Bounded, temperature=1.0, seed=seed, finish=True, max_tokens=120)
    assert isinstance(reply.valid_value, Bounded)
    assert 500 < json.loads(reply.text)["checked"] < 510


SAME = AfterValidator(lambda value: value)


@pytest.mark.parametrize(
    "bounded",
    [
        Annotated[int, SAME, Field(gt=5000, multiple_of=7)],
        Annotated[int | float, Field(le=-40)],
        Annotated[str, SAME, Field(pattern="^Q[0-9]$")],
        Annotated[list[bool] | dict[str, bool], SAME, Field(min_length=3, max_length=3)],
        Annotated[Decimal, Field(max_digits=3, decimal_places=1)],
        Annotated[Decimal, SAME, Field(ge=Decimal("9000.5"), le=9001)],
        Decimal,
    ],
    ids=range(7),
)
def test_bounds_that_pydantic_leaves_out_of_its_schema_are_enforced(engine, bounded):
    replies = engine.map(
        ["It is 1234.567, or so."] * 3, bounded, temperature=1.5, seed=0, finish=True, max_tokens=40
    )
    assert [reply.error for reply in replies if not reply.has_valid_value] == []


def test_a_cut_raises_with_the_reply(engine):
    with pytest.raises(molde_llm.Incomplete, match="max_tokens") as raised:
        engine.parse(TEXT, Contact, max_tokens=6)
    reply = pickle.loads(pickle.dumps(raised.value)).reply
    assert (reply.stop_reason, reply.usage.output_tokens) == ("max_tokens", 6)
    assert reply.text.startswith('{"name":')
    with pytest.raises(molde_llm.Incomplete):
        _ = reply.valid_value


def test_a_finished_value_is_given_only_to_those_who_ask(engine):
    schema = {"type": "array", "items": {"type": "string"}, "minItems": 6}
    reply = engine.create("Name six long rivers.", schema, max_tokens=14, finish=True)
    jsonschema.validate(reply.valid_value, schema)
    assert reply.finished.cut_short or reply.finished.filled_in
    with pytest.raises(molde_llm.Incomplete):
        _ = reply.value


def test_a_value_that_the_schema_forced_is_not_passed_off(engine):
    class Person(BaseModel):
        email: str = Field(pattern=r"^#[0-9]{4}$")

    with pytest.raises(molde_llm.Overruled) as raised:
        engine.parse(TEXT, Person)
    assert raised.value.reply.overruled == ["/email"]
    assert isinstance(raised.value.reply.valid_value, Person)


def refuse(_):
    raise ValueError("not on the list")


class Picky(BaseModel):
    answer: Annotated[bool, AfterValidator(refuse)]


def test_a_validator_still_has_its_say(engine):
    with pytest.raises(molde_llm.InvalidValue, match="not on the list"):
        engine.parse(TEXT, Picky)
    with pytest.raises(molde_llm.InvalidValue, match="not on the list"):
        engine.create(TEXT, tools=[Picky], tool_choice="any", max_tool_calls=1)


def test_sources_count_characters_of_the_text_and_not_of_the_prompt(engine):
    options = {"prompt": 'Extract {"name"} from: {text}', "quote": True, "confidence": True}
    reply = engine.create(TEXT, Contact, **options)
    source = reply.sources["/email"]
    assert TEXT[source.start : source.end] == reply.valid_value.email
    assert set(reply.confidence) == {"/name", "/email"}


def test_confidence_has_the_options(engine):
    reply = engine.create("I love it!", Literal["positive", "negative"], confidence=True)
    options = reply.confidence[""].options
    assert options[0][0] == reply.value
    assert sum(probability for _, probability in options) == pytest.approx(1, abs=1e-3)


@dataclass
class GetWeather:
    """Gives the weather in a city."""

    city: str


def test_a_tool_is_called_with_its_type_and_answered(engine):
    messages = [{"role": "user", "content": "What is the weather in Lisbon?"}]
    tools = [GetWeather, Tool("wait", {"type": "object", "properties": {}}, "Does nothing.")]
    reply = engine.create(
        messages, tools=tools, tool_choice="GetWeather", max_tool_calls=1, quote=True
    )
    [call] = reply.tool_calls
    assert (reply.stop_reason, type(call.input)) == ("tool_use", GetWeather)
    messages += [reply.message, {"role": "user", "content": [call.result("It is 24 degrees.")]}]
    answer = engine.create(messages, tools=tools, tool_choice="none", max_tokens=30)
    assert answer.stop_reason in ("end_turn", "max_tokens")
    assert answer.usage.output_tokens > 0
    cut = engine.create(messages[:1], tools=tools, tool_choice="GetWeather", max_tokens=4)
    assert (cut.stop_reason, cut.tool_calls) == ("max_tokens", [])


def test_examples_teach_what_the_model_cannot_guess(engine, tmp_path):
    class Desk(BaseModel):
        desk: Literal["A", "B"]

    things = ["phone", "laptop", "order", "screen", "card", "plan", "app", "key"]
    examples = [(f"Refund my {it}.", Desk(desk="B")) for it in things]
    examples += [(f"My {it} has crashed.", {"desk": "A"}) for it in things]
    engine.fit(examples, Desk, prompt="Ticket: {text}").save(tmp_path / "desk.fit")
    fit = pickle.loads(pickle.dumps(molde_llm.Fit.load(tmp_path / "desk.fit")))
    texts = ["Refund my ticket.", "My printer has crashed."]
    replies = engine.map(texts, Desk, prompt="Ticket: {text}", fit=fit)
    assert [reply.value.desk for reply in replies] == ["B", "A"]
    with pytest.raises(molde_llm.RequestError, match="another prompt"):
        engine.parse(texts[0], Desk, fit=fit)
    with pytest.raises(molde_llm.RequestError, match="another schema"):
        engine.parse(texts[0], Contact, prompt="Ticket: {text}", fit=fit)
    with pytest.raises(molde_llm.RequestError, match=r"examples\.0"):
        engine.fit([("Hello", {"desk": "C"})], Desk)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"output": {"pattern": r"(a)\1"}}, molde_llm.SchemaError, "^#/pattern"),
        ({"output": molde_llm.Engine}, molde_llm.SchemaError, "no JSON Schema"),
        ({"output": '{"type": "string"}'}, TypeError, "json.loads"),
        ({"max_token": 5}, TypeError, "max_token"),
        ({"temperature": -1}, molde_llm.RequestError, "temperature"),
        ({"tools": [GetWeather], "tool_choice": "other"}, molde_llm.RequestError, "other"),
        ({"system": "word " * 3000}, molde_llm.PromptTooLong, "too long"),
    ],
)
def test_a_bad_request_is_a_typed_error(engine, arguments, error, message):
    with pytest.raises(error, match=message):
        engine.create(TEXT, **arguments)


def test_a_misspelt_keyword_is_a_warning(engine):
    with pytest.warns(molde_llm.SchemaWarning, match="maxLength"):
        engine.create(TEXT, {"type": "string", "maxlength": 3}, max_tokens=1)
