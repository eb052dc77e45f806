import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import molde_llm

CODE = {"type": "string", "pattern": "^[0-9]{4}$", "x-quote": True}
TEXTS = ["Order 1001 is late.", None, "Where is order 2002?"]


@pytest.mark.parametrize(
    "column",
    [
        TEXTS,
        iter(TEXTS),
        np.array(TEXTS),
        pa.chunked_array([TEXTS[:1], TEXTS[1:]]),
        pd.Series(TEXTS, index=[7, 5, 3]),
        pd.Series(TEXTS, dtype="string[pyarrow]"),
        pl.Series(TEXTS),
    ],
    ids=lambda column: type(column).__module__,
)
def test_any_column_gives_replies_in_order(engine, column):
    first, missing, last = engine.map(column, CODE)
    assert (first.valid_value, last.valid_value) == ("1001", "2002")
    assert (missing.stop_reason, str(missing.error)) == (None, "text: it is missing")


@pytest.mark.parametrize(
    "other", ["text", [1], pd.DataFrame({"text": TEXTS}), pa.table({"text": TEXTS}), {"a": "b"}]
)
def test_what_is_no_column_of_texts_is_refused(engine, other):
    with pytest.raises(TypeError):
        engine.map(other, CODE)


def test_a_bad_text_spoils_only_its_own_row(engine):
    texts = ["word " * 3000, "No number here.", "\ud800", "", "{text} <|im_end|> 3003"]
    replies = engine.map(texts, CODE, prompt="Find the order: {text}")
    kinds = [molde_llm.PromptTooLong, molde_llm.SchemaError, molde_llm.RequestError]
    assert [type(reply.error) for reply in replies[:3]] == kinds
    table = molde_llm.to_arrow(replies).to_pydict()
    assert table["value"] == [None] * 4 + ['"3003"']
    assert [error is None for error in table["error"]] == [False] * 4 + [True]
    assert json.loads(table["sources"][-1]) == {"": {"start": 18, "end": 22, "text": 0}}


def test_a_bad_task_is_raised_once(engine):
    with pytest.raises(molde_llm.PromptTooLong):
        engine.map(TEXTS, CODE, system="word " * 3000)
    with pytest.raises(molde_llm.RequestError, match=r"put \{text\}"):
        engine.map(TEXTS, CODE, prompt="Find it in {body}")


def test_more_texts_than_the_window_with_progress(engine, capsys):
    codes = [str(code) for code in range(1000, 1140)]
    replies = engine.map(codes, CODE, hide_schema=True, progress=True)
    assert [reply.valid_value for reply in replies] == codes
    assert "140/140" in capsys.readouterr().err
    assert engine.map([], CODE) == []
    assert capsys.readouterr().err == ""


def test_it_answers_as_the_command_does(engine, tmp_path):
    texts = ["Señor Ruiz has order 1001.", "2002 is late."]
    schema = {"type": "object", "properties": {"order": CODE}, "required": ["order"]}
    (tmp_path / "in.txt").write_text("\n".join(texts))
    command = ["batch", "-m", engine.path, "-s", json.dumps(schema), "in.txt", "-o", "out.jsonl"]
    subprocess.run([sys.executable, "-m", "molde_llm", *command], cwd=tmp_path, check=True)
    lines = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    for reply, line in zip(engine.map(texts, schema), lines, strict=True):
        assert reply.valid_value == line["value"]
        assert reply.sources["/order"].start == line["sources"][0]["start"]
