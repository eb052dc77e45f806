"""Renders conversations through chat templates with Jinja2, set up as transformers does it.

Usage: render.py OUTPUT FOLDER...

Each template of the folders is copied to OUTPUT, with NAME.json beside it. The engine's tests
compare molde's prompts with those, and read back the calls.
"""

import datetime
import json
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

Message = dict[str, Any]

INPUTS = json.loads((Path(__file__).parent / "inputs.json").read_text())
TOOLS = [{"type": "function", "function": INPUTS["tool"]}]
QUESTION: Message = {"role": "user", "content": "QUESTION"}

# What stands for a character of a value that could begin a marker, so that tests can tell the two.
VEILS = str.maketrans({"<": "\u2039", "\uff5c": "\u00a6"})


def load(source: str) -> jinja2.Template:
    def fail(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    jinja.filters["tojson"] = lambda value, **how: json.dumps(
        value, **{"ensure_ascii": False, **how}
    )
    jinja.globals["source"] = source
    jinja.globals["raise_exception"] = fail
    jinja.globals["strftime_now"] = lambda layout: datetime.datetime.now().strftime(layout)
    return jinja.from_string(re.sub(r"(\{%[-+]?)\s*(end)?generation\s*", r"\1 \2with ", source))


def render(template: jinja2.Template, messages: list[Message], **variables: object) -> str | None:
    usual = {"tools": None, "add_generation_prompt": True, "enable_thinking": False}
    # Inkling's template and Mistral's later ones have this switch instead.
    if re.search("MODEL_SETTINGS|Thinking effort level", str(template.globals["source"])):
        variables["reasoning_effort"] = "none"
    try:
        return template.render(
            messages=messages, bos_token="<s>", eos_token="</s>", **usual | variables
        )
    except (jinja2.TemplateError, TypeError):
        return None


def with_calls(
    template: jinja2.Template, before: list[Message], inputs: list[Any], contents: list[str | None]
) -> str | None:
    """The prompt after these calls and their results, in the first form that the template takes."""
    ids = [f"{len(before) + index:09}" for index in range(len(inputs))]
    results = [
        {"role": "tool", "tool_call_id": it, "name": "act", "content": "RESULT"} for it in ids
    ]
    for content in contents:
        for given in [inputs, [json.dumps(it, ensure_ascii=False) for it in inputs]]:
            calls = [
                {"id": id, "type": "function", "function": {"name": "act", "arguments": arguments}}
                for id, arguments in zip(ids, given, strict=True)
            ]
            turn = {"role": "assistant", "content": content, "tool_calls": calls}
            text = render(template, [*before, turn, *results], tools=TOOLS)
            if text and text.count("MARK") == len(inputs):
                return text
    return None


def written_calls(template: jinja2.Template, inputs: list[Any]) -> str | None:
    """The assistant's turn for these calls, with whatever follows it."""
    veiled = json.loads(json.dumps(inputs, ensure_ascii=False).translate(VEILS))
    whole = with_calls(template, [QUESTION], veiled, [None, ""])
    prompt = render(template, [QUESTION], tools=TOOLS)
    if whole is None or prompt is None:
        return None
    opening = re.split(r"</?think>|<\|channel>", prompt.split("QUESTION")[1])[0]
    turn = whole.split("QUESTION")[1].removeprefix(opening).replace("\\u2039", "\u2039")
    return re.sub(r"^\s*(<think>)?\s*</think>", "", turn)


def renderings(template: jinja2.Template) -> dict[str, Any]:
    system: Message = {"role": "system", "content": "SYSTEM"}
    talk = [
        QUESTION,
        {"role": "assistant", "content": "ANSWER"},
        {"role": "user", "content": "MORE"},
    ]
    plain, hostile = INPUTS["plain"], INPUTS["hostile"]
    return {
        "talk": render(template, talk),
        "offer": render(template, [system, QUESTION], tools=TOOLS),
        "loop": with_calls(template, [system, QUESTION], [hostile], ["", None]),
        "plain": written_calls(template, [plain]),
        "hostile": written_calls(template, [hostile]),
        "both": written_calls(template, [plain, plain]),
    }


def main() -> None:
    output, *folders = map(Path, sys.argv[1:])
    output.mkdir(parents=True, exist_ok=True)
    for path in (path for folder in folders for path in folder.glob("*.jinja")):
        # trl's own variants, which no model comes with.
        if path.stem.endswith("_training"):
            continue
        source = path.read_text()
        (output / path.name).write_text(source)
        (output / f"{path.stem}.json").write_text(json.dumps(renderings(load(source))))


if __name__ == "__main__":
    main()
