"""The real binary on a free loopback port, and the schemas that the tests share."""

import os
import subprocess
import time
from pathlib import Path

import anthropic
import jsonschema
import openai

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("MOLDE_BINARY", ROOT / "target/debug/molde")
KEY = "dummy-key"
SMALLEST = "smollm2-135m"


def spawn(*arguments, log, model=SMALLEST):
    environment = {name: value for name, value in os.environ.items() if name != "MOLDE_API_KEY"}
    command = [BINARY, "serve", "--model", model, "--threads", "1", *arguments]
    with log.open("w") as stderr:
        return subprocess.Popen(command, stderr=stderr, env=environment)


class Server:
    """`molde serve`, with a client of each SDK."""

    def __init__(self, folder, *arguments, model=SMALLEST):
        self.log = folder / "serve.log"
        self.process = spawn("--port", "0", *arguments, log=self.log, model=model)

    def __enter__(self):
        try:
            self.url = self.wait_for("Serving ").split(" at ")[1]
        except BaseException:
            self.__exit__()
            raise
        self.anthropic, self.openai = self.clients(KEY)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def clients(self, key):
        return (
            anthropic.Anthropic(base_url=self.url, api_key=key, max_retries=0),
            openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0),
        )

    def wait_for(self, text):
        """The first whole line of the log that holds `text`."""
        deadline = time.monotonic() + 600
        while True:
            *lines, _unfinished = self.log.read_text().split("\n")
            if found := next((line for line in lines if text in line), None):
                return found
            assert self.process.poll() is None, lines
            assert time.monotonic() < deadline, lines
            time.sleep(0.05)


def user(text):
    return [{"role": "user", "content": text}]


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def output(schema):
    return {"format": {"type": "json_schema", "schema": schema}}


def validate(value, schema):
    jsonschema.validate(value, schema, format_checker=jsonschema.FormatChecker())


LEAD = user("John Smith (john@example.com) wants the Enterprise plan and asked for a demo.")
CONTACT = closed(
    name={"type": "string"},
    email={"type": "string", "format": "email"},
    demo_requested={"type": "boolean"},
)

TRIP = user("Find a flight to Lisbon on 2026-06-01 for 2 passengers.")
FLIGHT = closed(
    destination={"enum": ["Lisbon", "Oslo", "Tokyo"]},
    date={"type": "string", "format": "date"},
    passengers={"type": "integer", "enum": [1, 2, 3, 4, 5, 6]},
)
CLOCK = closed(zone={"enum": ["UTC", "CET"]})
INPUTS = {"search_flights": FLIGHT, "read_clock": CLOCK}
