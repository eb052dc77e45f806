"""`molde batch` on the files of other programs, and those programs on molde's."""

import csv
import datetime
import decimal
import json
import shutil
import subprocess

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import BINARY, SMALLEST, closed

DAY = datetime.datetime(2026, 5, 1)
ROWS = [
    ["id", "day", "amount", "code", "text"],
    ["007", DAY, 12.5, "12345678901234567890", 'Ana said "hi",\nand left'],
    ["A-1", DAY, -3, "=1+1", "São Paulo; 東京 🦀"],
    ["9", DAY, 123456789012, "1e5", "-"],
]
TEXTS = [row[-1] for row in ROWS[1:]]

# The value is fixed, so the tests show what molde does with files, whatever the model thinks.
VALUE = {
    "code": "007",
    "count": 3,
    "long": 12345678901234567890123,
    "due": "2026-06-01",
    "formula": "=2+2",
    "lines": [{"sku": "a", "price": 1.5}, {"sku": "b", "price": 2}],
}
LINE = closed(sku={"type": "string"}, price={"type": "number"})
SCHEMA = closed(
    code={"type": "string"},
    count={"type": ["integer", "null"]},
    long={"type": "integer"},
    due={"type": "string", "format": "date"},
    formula={"type": "string"},
    lines={"type": "array", "items": {"$ref": "#/$defs/line"}},
) | {"$defs": {"line": LINE}, "allOf": [{"const": VALUE}, {}]}
SCHEMA["properties"]["absent"] = {"type": "boolean"}

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


def batch(source, output, *more):
    job = ["--schema", json.dumps(SCHEMA), "--hide-schema", "--prompt", "{day} {amount} {text}"]
    command = [BINARY, "batch", "--model", SMALLEST, "--threads", "1", *job, source, "-o", output]
    done = subprocess.run([*command, *more], check=False, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def convert(path, kind):
    folder = path.parent / "converted"
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True)
    return (folder / path.name).with_suffix("." + kind.split(":")[0])


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([it.date() if it == DAY else it for it in row] for row in ROWS)
    return tmp_path / "in.csv"


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active["D3"].data_type = "s"
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def assert_same_job(first, second, output):
    """Every record of the one has the key of the other's, so none is done again."""
    batch(first, output)
    before = output.read_bytes()
    assert "3 of 3 records were done before" in batch(second, output)
    assert output.read_bytes() == before


def test_a_workbook_of_openpyxl_is_the_same_job_as_its_csv(table, workbook, tmp_path):
    assert_same_job(table, workbook, tmp_path / "out.csv")


@needs_libreoffice
def test_a_workbook_of_libreoffice_is_the_same_job_as_its_csv(table, workbook, tmp_path):
    assert_same_job(table, convert(workbook, "xlsx"), tmp_path / "out.csv")


def test_a_formula_that_nothing_has_computed_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["day", "amount", "text"])
    book.active.append([1, "=1+1", "a"])
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(AssertionError, match="row 2 .* has a formula with no result"):
        batch(tmp_path / "in.xlsx", tmp_path / "out.csv")


@needs_libreoffice
def test_formulas_are_read_by_their_results(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["day", "amount", "text"])
    book.active.append(['=IF(1=1,"","x")', "=1+1", "a"])
    book.save(tmp_path / "in.xlsx")
    batch(convert(tmp_path / "in.xlsx", "xlsx"), tmp_path / "out.csv")
    assert '1,"",2,"a"' in (tmp_path / "out.csv").read_text()


def cells_of(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.iter_rows(values_only=True)]


def test_a_workbook_keeps_the_type_of_each_cell(workbook, tmp_path):
    batch(workbook, tmp_path / "out.xlsx")
    header, *rows = cells_of(tmp_path / "out.xlsx")
    assert [row[:5] for row in [header, *rows]] == ROWS
    found = dict(zip(header, rows[0], strict=True))
    for key in ["code", "count", "due", "formula"]:
        assert found[f"value.{key}"] == VALUE[key]
    assert found["value.long"] == str(VALUE["long"])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


@needs_libreoffice
def test_libreoffice_changes_no_cell(workbook, tmp_path):
    batch(workbook, tmp_path / "out.xlsx")
    assert cells_of(convert(tmp_path / "out.xlsx", "xlsx")) == cells_of(tmp_path / "out.xlsx")


def test_parquet_is_typed_from_the_schema_and_keeps_the_input(tmp_path):
    given = pa.table(
        {
            "id": pa.array([2**62, 2, 3]),
            "day": pa.array([DAY, None, DAY], pa.timestamp("us", tz="Europe/Lisbon")),
            "amount": pa.array([decimal.Decimal("12.50"), None, None], pa.decimal128(30, 2)),
            "tags": pa.array([["a"], [], None]),
            "ratio": pa.array([float("inf"), 1.5, None]),
            "wait": pa.array([1500, 0, None], pa.duration("ms")),
            "group": pa.array(["x", "y", "x"]).dictionary_encode(),
            "counts": pa.array([[(1, 2)], [], None], pa.map_(pa.int8(), pa.int8())),
            "text": pa.array([text.encode() for text in TEXTS]),
        }
    )
    pq.write_table(given, tmp_path / "in.parquet")
    batch(tmp_path / "in.parquet", tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet")
    assert found.select(given.column_names).to_pylist() == given.to_pylist()
    assert found["day"].type == given["day"].type

    line = pa.struct({"sku": pa.string(), "price": pa.float64()})
    for key, kind, value in [
        ("code", pa.string(), "007"),
        ("count", pa.int64(), 3),
        ("long", pa.string(), str(VALUE["long"])),
        ("due", pa.date32(), datetime.date(2026, 6, 1)),
        ("lines", pa.list_(line), VALUE["lines"]),
        ("absent", pa.bool_(), None),
    ]:
        assert (found[f"value.{key}"].type, found[f"value.{key}"][0].as_py()) == (kind, value)

    batch(tmp_path / "in.parquet", tmp_path / "out.parquet", "--explode", "lines")
    items = pq.read_table(tmp_path / "out.parquet", columns=["id", "item", "value.lines.price"])
    assert [list(row.values()) for row in items.to_pylist()[2:4]] == [[2, 1, 1.5], [2, 2, 2.0]]


def test_rows_of_parquet_stay_with_their_results(tmp_path):
    last = datetime.datetime(9999, 12, 31)
    texts = [f"né {number}".encode() for number in range(70)]
    given = pa.table({"day": [last] * 70, "amount": range(70), "text": texts})
    pq.write_table(given, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True)
    shown = batch(tmp_path / "in.parquet", tmp_path / "out.parquet", "--show-prompt")
    assert "9999-12-31T00:00:00 0 né 0" in shown

    batch(tmp_path / "in.parquet", tmp_path / "out.parquet", "--explode", "lines")
    found = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(row["id"], row["amount"]) for row in found[::2]] == [(n + 1, n) for n in range(70)]
