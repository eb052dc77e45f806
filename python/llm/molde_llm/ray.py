"""Extraction over a Ray Dataset. Ray schedules, retries and checkpoints; each actor has an engine."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Unpack, cast

import pyarrow.fs
import ray
from pydantic_core import to_jsonable_python
from ray.data import ActorPoolStrategy, Dataset
from ray.data.checkpoint import CheckpointConfig

from . import Engine, EngineOptions, Fit, LoadError, MoldeError, Options, RequestError, to_arrow
from ._options import check_names
from ._task import Task

__all__ = ["Extraction", "JobChanged"]


class JobChanged(MoldeError):
    """The folder holds the results of another job. The message says what differs."""


class Extraction:
    """A model and a task, to be run over datasets. It adds the columns of `to_arrow` to each row.

    The driver loads the model too, to check the task and to learn from `examples` once.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        output: object,
        *,
        actors: int,
        threads: int,
        column: str = "text",
        examples: Iterable[tuple[str, Any]] | None = None,
        batch_size: int = 256,
        prefix: str = "",
        engine: EngineOptions | None = None,
        remote_args: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> None:
        """Each of `actors` reserves `threads` CPUs. `prefix` goes before the new columns' names.

        `remote_args` are further arguments of `map_batches`, such as `memory` or `resources`.
        """
        check_names(options, Options)
        if examples is not None and options.get("fit"):
            raise RequestError("give either `examples` or `fit`")
        self._task = Task(output, options)
        if not self._task.output:
            raise RequestError("an extraction needs a type or a schema")
        self._schema = self._task.output.schema
        self._model, self._column, self._prefix = os.fspath(model), column, prefix
        self._engine: EngineOptions = {**(engine or {}), "threads": threads}
        self._options = options
        self._examples = to_jsonable_python(examples, by_alias=True)
        self._batch_size = batch_size
        self._placement = {
            "compute": ActorPoolStrategy(size=actors),
            "num_cpus": threads,
            **(remote_args or {}),
        }

    def apply(self, dataset: Dataset) -> Dataset:
        """The dataset with its results, lazily and with no checkpoints."""
        with self._driver() as engine:
            return self._plan(dataset, _digest_of_file(engine.path), self._learn(engine))

    def write(
        self, dataset: Dataset, folder: str | os.PathLike[str], *, id_column: str = "id"
    ) -> None:
        """Runs the job into `folder/results`, as Parquet. Calling it again carries on.

        Every node must reach `folder`, which may be a URI. The ids must be unique, and be in the
        data as it is read.
        """
        _check_is_read(dataset._logical_plan.dag)
        files = _Folder(folder)
        with self._driver() as engine:
            model = _digest_of_file(engine.path)
            fingerprint = self._fingerprint(model, id_column)
            is_resumed = files.holds(fingerprint)
            saved = files.read("fit.json") if is_resumed else None
            fit = Fit._of_bytes(saved) if saved else self._learn(engine)
        if not is_resumed:
            if fit:
                files.write("fit.json", fit._learnt.to_bytes())
            files.write("job.json", json.dumps(fingerprint, indent=2).encode())

        with _ending_its_actors() as naming:
            results = self._plan(dataset, model, fit, **naming)
            # The context is shared with the caller's dataset, whose other uses want no checkpoints.
            context, before = results.context, results.context.checkpoint_config
            context.checkpoint_config = CheckpointConfig(
                id_column, f"{files.uri}/checkpoints", delete_checkpoint_on_success=False
            )
            try:
                results.write_parquet(f"{files.uri}/results")
            finally:
                context.checkpoint_config = before

    def _driver(self) -> Engine:
        options: EngineOptions = {**self._engine, "threads": None}
        return Engine(self._model, **options)

    def _learn(self, engine: Engine) -> Fit | None:
        """It also finds what would be wrong with every row, before any actor starts."""
        engine._checked(self._schema, self._options)
        if self._examples is None:
            return self._options.get("fit")
        return engine.fit(self._examples, self._schema, **self._options)

    def _plan(self, dataset: Dataset, model_digest: str, fit: Fit | None, **more: Any) -> Dataset:
        worker = {
            "model": self._model,
            "model_digest": model_digest,
            "engine": self._engine,
            "schema": self._schema,
            "options": {**self._options, "fit": fit},
            "column": self._column,
            "prefix": self._prefix,
        }
        # A block is what Ray hands out, retries and checkpoints. One as it is read takes days.
        blocks = dataset.repartition(target_num_rows_per_block=self._batch_size)
        results: Dataset = blocks.map_batches(
            cast(Any, _Worker),
            fn_constructor_kwargs=worker,
            batch_size=None,
            batch_format="pyarrow",
            **self._placement,
            **more,
        )
        return results

    def _fingerprint(self, model_digest: str, id_column: str) -> dict[str, str]:
        """Digests are kept in files. What goes into one must not change between releases."""
        fit, framing = self._options.get("fit"), ("prompt", "system", "fit")
        parts = {
            "model": [model_digest, self._engine.get("chat_template")],
            "schema": self._schema,
            "prompt": [self._task.prompt, self._options.get("system")],
            "set of examples": fit._learnt.examples_digest if fit else self._examples,
            "set of options": sorted(it for it in self._options.items() if it[0] not in framing),
            "choice of columns": [self._column, id_column, self._prefix],
        }
        return {
            name: hashlib.sha256(json.dumps(part).encode()).hexdigest()
            for name, part in parts.items()
        }


class _Worker:
    def __init__(
        self,
        *,
        model: str,
        model_digest: str,
        engine: EngineOptions,
        schema: Any,
        options: Options,
        column: str,
        prefix: str,
    ) -> None:
        self._engine = Engine(model, progress=False, **engine)
        if _digest_of_file(self._engine.path) != model_digest:
            raise LoadError(f"{model} is not the same file on this node as on the driver")
        self._task = self._engine._checked(schema, options)
        self._column, self._prefix = column, prefix

    def __call__(self, batch: Any) -> Any:
        names = [self._prefix + name for name in to_arrow([]).column_names]
        if taken := set(names) & set(batch.column_names):
            raise RequestError(f"the dataset has the columns {sorted(taken)}; give a `prefix`")
        results = to_arrow(self._engine._map(batch[self._column], self._task, progress=False))
        for name, column in zip(names, results.columns, strict=True):
            batch = batch.append_column(name, column)
        return batch


class _Folder:
    """A job's folder, on any file system that Arrow knows."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        name = os.fspath(folder)
        self.uri = name.rstrip("/") if "://" in name else os.path.abspath(name)
        self._system, self._path = pyarrow.fs.FileSystem.from_uri(self.uri)

    def holds(self, fingerprint: dict[str, str]) -> bool:
        """Whether this job has begun here. It raises if another has."""
        if (text := self.read("job.json")) is None:
            if self._has("results") or self._has("checkpoints"):
                raise JobChanged(f"{self.uri} holds results, but no job.json; use another folder")
            return False
        saved = json.loads(text)
        if changed := [name for name, digest in fingerprint.items() if saved.get(name) != digest]:
            raise JobChanged(
                f"{self.uri} holds a job with another {' and another '.join(changed)};"
                " use another folder, or delete this one to start again"
            )
        return True

    def read(self, name: str) -> bytes | None:
        if not self._has(name):
            return None
        with self._system.open_input_stream(f"{self._path}/{name}") as file:
            return bytes(file.read())

    def write(self, name: str, content: bytes) -> None:
        """Writes all of it or none."""
        path = f"{self._path}/{name}"
        self._system.create_dir(self._path)
        with self._system.open_output_stream(f"{path}.partial") as file:
            file.write(content)
        self._system.move(f"{path}.partial", path)

    def _has(self, name: str) -> bool:
        kind = self._system.get_file_info(f"{self._path}/{name}").type
        return bool(kind != pyarrow.fs.FileType.NotFound)


@contextmanager
def _ending_its_actors() -> Iterator[dict[str, Any]]:
    """Gives the arguments of `map_batches` that name its actors, and afterwards ends those.

    Ray keeps an actor for as long as anything refers to it, as the traceback of a failed job does.
    It would hold its CPUs, and the next job would wait for ever.
    """
    job = f"molde-{uuid.uuid4()}"
    try:
        yield {"ray_remote_args_fn": lambda: {"name": f"{job}-{uuid.uuid4()}"}}
    finally:
        names: list[Any] = ray.util.list_named_actors() if ray.is_initialized() else []
        for name in names:
            if name.startswith(job):
                # One that has just ended by itself is not found.
                with suppress(ValueError):
                    ray.kill(ray.get_actor(name))


def _check_is_read(step: Any) -> None:
    """Ray skips finished rows only as it reads. From memory it would write them a second time."""
    if type(step).__name__ in ("Read", "ReadFiles"):
        return
    if not step.input_dependencies:
        raise RequestError(
            "only a dataset from `ray.data.read_*` can be resumed; write this one to files, or use"
            " `apply`"
        )
    for earlier in step.input_dependencies:
        _check_is_read(earlier)


def _digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
