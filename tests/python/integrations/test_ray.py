"""A real cluster of two nodes. It runs only under `scripts/loopback_only.py`.

Nothing is timed: each worker stops in its second batch until a test has done its damage.
"""

import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from ray.cluster_utils import Cluster

import molde_llm
from molde_llm.ray import Extraction, JobChanged

# Each of these actors is a Python to start, and one small file needs only one.
os.environ["RAY_DATA_PARQUET_FOOTER_NUM_ACTORS"] = "1"

ROWS, MISSING = 96, 5
CODE = {"type": "string", "pattern": "^[0-9]{4}$", "x-quote": True}
NODE = {"resources": {"engine": 1}, "object_store_memory": 100 << 20, "memory": 4 << 30}


@pytest.fixture(scope="module")
def cluster():
    is_isolated = [name for _, name in socket.if_nameindex()] == ["lo"]
    if not (is_isolated and (Path.home() / "ray_bootstrap_config.yaml").exists()):
        pytest.exit("Ray must be started under scripts/loopback_only.py", returncode=1)
    head = {"num_cpus": 4, "include_dashboard": False, **NODE}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    cluster.add_node(num_cpus=2, **NODE)
    ray.init(address=cluster.address)
    yield cluster
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture
def source(cluster, tmp_path):
    texts = [None if id == MISSING else f"Order {1000 + id} is late." for id in range(ROWS)]
    pq.write_table(pa.table({"id": range(ROWS), "text": texts}), tmp_path / "source.parquet")
    return ray.data.read_parquet(str(tmp_path / "source.parquet"))


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """A folder in which a waiting worker names its node. `open` lets it on, and `fail` ends it."""
    gate = tmp_path / "gate"
    gate.mkdir()

    class Gated(molde_llm.ray._Worker):
        has_worked = False

        def __call__(self, batch):
            while self.has_worked and not (gate / "open").exists():
                (gate / ray.get_runtime_context().get_node_id()).touch()
                if (gate / "fail").exists():
                    raise ValueError("the gate has failed")
                time.sleep(0.05)
            self.has_worked = True
            return super().__call__(batch)

    monkeypatch.setattr(molde_llm.ray, "_Worker", Gated)
    return gate


def extraction(output=CODE, model=None, **options):
    """The resource puts one actor on each node."""
    placement = {"actors": 2, "threads": 1, "remote_args": {"resources": {"engine": 1}}}
    sizes = {"batch_size": 6, "engine": {"context": 1024}}
    return Extraction(model or os.environ["MOLDE_MODEL"], output, **(placement | sizes | options))


def wait_for(condition, running):
    while not condition():
        assert not running.done(), running.result()
        time.sleep(0.05)


def checkpoints(folder):
    return [it for it in folder.glob("checkpoints/*.parquet") if "pending" not in it.name]


def check_each_row_once(folder):
    rows = sorted(pq.read_table(folder / "results").to_pylist(), key=lambda row: row["id"])
    expected = [(id, None if id == MISSING else f'"{1000 + id}"') for id in range(ROWS)]
    assert [(row["id"], row["value"]) for row in rows] == expected
    assert {row["id"]: row["error"] for row in rows if row["error"]} == {
        MISSING: "text: it is missing"
    }


def test_a_node_dies_in_mid_batch_and_each_row_appears_once(cluster, source, gate, tmp_path):
    folder = tmp_path / "job"
    [victim] = cluster.worker_nodes
    with ThreadPoolExecutor() as threads:
        running = threads.submit(extraction().write, source, folder)
        try:
            wait_for(lambda: checkpoints(folder) and (gate / victim.node_id).exists(), running)
            cluster.remove_node(victim, allow_graceful=False)
            # As an autoscaler would. Ray retries an actor's tasks only on that actor, restarted.
            cluster.add_node(num_cpus=2, **NODE)
        finally:
            (gate / "open").touch()
        running.result()
    check_each_row_once(folder)


def test_a_failed_job_resumes_and_another_is_refused(source, gate, tmp_path):
    folder = tmp_path / "job"
    with ThreadPoolExecutor() as threads:
        running = threads.submit(extraction().write, source, folder)
        try:
            wait_for(lambda: checkpoints(folder), running)
        finally:
            (gate / "fail").touch()
        with pytest.raises(Exception, match="the gate has failed"):
            running.result()
    (gate / "open").touch()
    earlier = set(folder.glob("results/*"))

    changed_model = tmp_path / "other.gguf"
    weights = Path(os.environ["MOLDE_MODEL"]).read_bytes()
    changed_model.write_bytes(weights[:-1] + bytes([weights[-1] ^ 1]))
    for part, other in [
        ("model", extraction(model=changed_model)),
        ("schema", extraction({"type": "integer"})),
        ("prompt", extraction(prompt="Find it: {text}")),
        ("prompt", extraction(system="Be brief.")),
        ("set of options", extraction(max_tokens=50)),
        ("set of examples", extraction(examples=[("Order 1234.", "1234")])),
    ]:
        with pytest.raises(JobChanged, match=f"another {part};"):
            other.write(source, folder)

    extraction(batch_size=24).write(source, folder)
    check_each_row_once(folder)
    complete = set(folder.glob("results/*"))
    assert earlier & complete
    extraction(actors=1).write(source, folder)
    assert set(folder.glob("results/*")) == complete
    assert source.context.checkpoint_config is None


def test_examples_are_fitted_once_and_reach_the_workers(cluster):
    things = ["phone", "laptop", "order", "screen", "card", "plan", "app", "key"]
    examples = [(f"Refund my {it}.", "B") for it in things]
    examples += [(f"My {it} has crashed.", "A") for it in things]
    rows = [{"body": "Refund my ticket."}, {"body": "My printer has crashed."}] * 2
    job = extraction(Literal["A", "B"], examples=examples, column="body", prefix="desk_")
    results = job.apply(ray.data.from_items(rows)).take_all()
    desks = sorted((row["body"][:2], json.loads(row["desk_value"])) for row in results)
    assert desks == [("My", "A")] * 2 + [("Re", "B")] * 2


def test_what_cannot_run_or_resume_is_refused_before_any_work(source, tmp_path):
    folder = tmp_path / "job"
    with pytest.raises(molde_llm.RequestError, match="can be resumed"):
        extraction().write(ray.data.from_items([{"id": 1, "text": "Order 1234."}]), folder)
    with pytest.raises(molde_llm.SchemaError):
        extraction({"pattern": r"(a)\1"}).write(source, folder)
    assert not folder.exists()
