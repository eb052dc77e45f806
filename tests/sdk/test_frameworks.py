"""Each client as a new user would set it up: a base URL, a key, and nothing else."""

import asyncio
import json
import subprocess
from pathlib import Path

import agents
import anthropic
import instructor
import langchain.agents
import langchain_openai
import openai
import pydantic
import pydantic_ai
import pytest

from support import KEY

LEAD = "John Smith (john@example.com) asked for a demo."
QUESTION = "What is the weather in Paris?"
FORECAST = "It is 21 degrees and sunny in Paris."
MODEL = "local"
TURNS = 4


class Contact(pydantic.BaseModel):
    name: str
    email: str


JOHN = Contact(name="John Smith", email="john@example.com")


@pytest.fixture(autouse=True)
def _environment(capable_server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{capable_server.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", capable_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


class Weather:
    """A tool that remembers its calls."""

    def __init__(self):
        self.cities = []

        def get_weather(city: str) -> str:
            """Get the current weather in a city."""
            self.cities.append(city)
            return FORECAST

        self.tool = get_weather

    def check(self, answer):
        check_loop(self.cities, answer)


def check_loop(cities, answer):
    assert cities == ["Paris"]
    assert "21" in answer


def user(text):
    return [{"role": "user", "content": text}]


class GetWeather(pydantic.BaseModel):
    """Get the current weather in a city."""

    city: str


def test_anthropic():
    client, weather = anthropic.Anthropic(), Weather()
    base = {"model": MODEL, "max_tokens": 200}
    reply = client.messages.parse(**base, messages=user(LEAD), output_format=Contact)
    assert reply.parsed_output == JOHN
    tools = [anthropic.beta_tool(weather.tool)]
    runner = client.beta.messages.tool_runner(
        **base, messages=user(QUESTION), tools=tools, max_iterations=TURNS
    )
    weather.check(runner.until_done().content[0].text)


def test_openai_responses():
    responses, weather = openai.OpenAI().responses, Weather()
    assert responses.parse(model=MODEL, input=LEAD, text_format=Contact).output_parsed == JOHN
    base = {
        "model": MODEL,
        "tools": [openai.pydantic_function_tool(GetWeather, name="get_weather")],
    }
    first = responses.parse(**base, input=QUESTION)
    results = [
        {
            "type": "function_call_output",
            "call_id": call.call_id,
            "output": weather.tool(call.parsed_arguments.city),
        }
        for call in first.output
    ]
    with responses.stream(**base, input=results, previous_response_id=first.id) as stream:
        weather.check(stream.get_final_response().output_text)


def test_openai_chat():
    completions, weather = openai.OpenAI().chat.completions, Weather()
    reply = completions.parse(model=MODEL, messages=user(LEAD), response_format=Contact)
    assert reply.choices[0].message.parsed == JOHN
    base = {
        "model": MODEL,
        "tools": [openai.pydantic_function_tool(GetWeather, name="get_weather")],
    }
    said = completions.parse(**base, messages=user(QUESTION)).choices[0].message
    results = [
        {
            "role": "tool",
            "tool_call_id": call.id,
            "content": weather.tool(call.function.parsed_arguments.city),
        }
        for call in said.tool_calls
    ]
    reply = completions.create(**base, messages=[*user(QUESTION), said, *results])
    weather.check(reply.choices[0].message.content)


@pytest.mark.parametrize("provider", ["openai", "openai-chat", "anthropic"])
def test_pydantic_ai(provider):
    model, weather = f"{provider}:{MODEL}", Weather()
    assert pydantic_ai.Agent(model, output_type=Contact).run_sync(LEAD).output == JOHN
    weather.check(pydantic_ai.Agent(model, tools=[weather.tool]).run_sync(QUESTION).output)


def test_openai_agents():
    async def run():
        agent = agents.Agent(name="Reader", output_type=Contact)
        assert (await agents.Runner.run(agent, LEAD)).final_output == JOHN
        agent = agents.Agent(name="Forecaster", tools=[agents.function_tool(weather.tool)])
        result = agents.Runner.run_streamed(agent, QUESTION, max_turns=TURNS)
        async for _ in result.stream_events():
            pass
        weather.check(result.final_output)

    weather = Weather()
    asyncio.run(run())


def test_instructor():
    """Instructor's loop is its own: a call that fails validation comes back with the error."""
    client, weather = instructor.from_provider(f"openai/{MODEL}"), Weather()
    assert dict(client.create(response_model=Contact, messages=user(LEAD))) == dict(JOHN)

    class Checked(GetWeather):
        @pydantic.field_validator("city")
        @classmethod
        def fails_once(cls, city):
            weather.tool(city)
            assert len(weather.cities) > 1, "the service is busy; ask for the same city again"
            return city

    assert client.create(response_model=Checked, messages=user(QUESTION)).city == "Paris"
    assert weather.cities == ["Paris", "Paris"]


def test_langchain():
    model, weather = langchain_openai.ChatOpenAI(model=MODEL), Weather()
    assert model.with_structured_output(Contact).invoke(LEAD) == JOHN
    agent = langchain.agents.create_agent(model, tools=[weather.tool])
    state = agent.invoke({"messages": user(QUESTION)}, {"recursion_limit": 2 * TURNS})
    weather.check(state["messages"][-1].text)


def test_vercel(capable_server):
    setting = {"baseURL": f"{capable_server.url}/v1", "apiKey": KEY}
    setting |= {"lead": LEAD, "question": QUESTION, "forecast": FORECAST}
    command = ["node", Path(__file__).with_name("vercel.js"), json.dumps(setting)]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert Contact(**result["contact"]) == JOHN
    whole, streamed = result["loops"]
    check_loop(**whole)
    check_loop(**streamed)
