"""LangGraph. Usage: bench_langgraph.py WORKLOAD SIZE. Samples as the Rust harness does.

Workloads that do not sleep use the synchronous `invoke`; the others use `ainvoke`.
"""

import asyncio
import operator
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, TypedDict, TypeVar

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send

WORKLOAD, SIZE = sys.argv[1], int(sys.argv[2])
SKEW = ([100, 10, 100, 10], [10, 100, 10, 100])
T = TypeVar("T")
Sample = dict[str, float]
CONFIG = {"recursion_limit": 100_000}


def proc_field(file: str, field: str) -> int:
    lines = Path("/proc/self", file).read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def timed(work: Callable[[], T]) -> tuple[T, Sample]:
    written, cpu, start = proc_field("io", "wchar:"), time.process_time(), time.perf_counter()
    out = work()
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    return out, {"wall": wall, "cpu": cpu, "written": proc_field("io", "wchar:") - written}


def measure(once: Callable[[], Sample]) -> None:
    budget, start = float(os.environ.get("PEERS_BUDGET", 0.4)), time.perf_counter()
    samples = [once()]
    if samples[0]["wall"] < 1.5:
        while time.perf_counter() - start < 0.2:
            once()
        samples, start = [], time.perf_counter()
        while len(samples) < 3 or (len(samples) < 5000 and time.perf_counter() - start < budget):
            samples.append(once())
    samples.sort(key=lambda s: s["wall"])
    mid = samples[len(samples) // 2]
    cpu = sorted(s["cpu"] for s in samples)[len(samples) // 2]
    extra = (
        f"cpu_s={cpu:.9f} min_s={samples[0]['wall']:.9f} samples={len(samples)}"
        f" us_per_unit={mid['wall'] * 1e6 / SIZE:.3f}"
        f" peak_rss_mb={proc_field('status', 'VmHWM:') / 1024:.1f}"
    )
    if "disk" in mid:
        extra += f" steps_per_s={SIZE / mid['wall']:.0f} disk_bytes={mid['disk']} written_bytes={mid['written']}"
    print("langgraph", version("langgraph"), WORKLOAD, SIZE, f"{mid['wall']:.9f}", extra, sep="\t")


def measure_run(work: Callable[[], T], is_right: Callable[[T], bool]) -> None:
    def once() -> Sample:
        out, sample = timed(work)
        assert is_right(out)
        return sample

    measure(once)


def payload(rows: int) -> list[dict]:
    return [
        {"id": i, "name": f"row-{i:06}", "ok": i % 2 == 0, "tags": ["a", "b", "c"],
         "text": f"{i:06} lorem ipsum " * 49}
        for i in range(rows)
    ]


class Counter(TypedDict, total=False):
    n: int
    data: list


class Lists(TypedDict, total=False):
    rows: list
    out: Annotated[list, operator.add]
    kept: list


def add_one(state: Counter) -> Counter:
    return {"n": state["n"] + 1}


def row(graph: StateGraph, prefix: str, steps: list) -> str:
    last = START
    for i, step in enumerate(steps):
        graph.add_node(f"{prefix}{i}", step)
        graph.add_edge(last, f"{prefix}{i}")
        last = f"{prefix}{i}"
    return last


def chain_of(schema: type, steps: list) -> StateGraph:
    graph = StateGraph(schema)
    graph.add_edge(row(graph, "s", steps), END)
    return graph


def join(graph: StateGraph, ends: list[str]) -> CompiledStateGraph:
    graph.add_node("join", lambda state: {"kept": state["out"]})
    graph.add_edge(ends, "join")
    graph.add_edge("join", END)
    return graph.compile()


def chain() -> None:
    app = chain_of(Counter, [add_one] * SIZE).compile()
    measure_run(lambda: app.invoke({"n": 0}, CONFIG), lambda out: out["n"] == SIZE)


def fanout() -> None:
    graph = StateGraph(Lists)
    app = join(graph, [row(graph, f"p{i}_", [lambda _: {"out": [0]}]) for i in range(SIZE)])
    measure_run(lambda: app.invoke({"out": []}, CONFIG), lambda out: out["kept"] == [0] * SIZE)


def payload_chain() -> None:
    class Doc(TypedDict):
        doc: dict

    steps = [lambda state, i=i: {"doc": {**state["doc"], f"f{i}": i}} for i in range(SIZE)]
    app, doc = chain_of(Doc, steps).compile(), {"data": payload(1000)}
    want = {"data": payload(1000), **{f"f{i}": i for i in range(SIZE)}}
    measure_run(lambda: app.invoke({"doc": doc}, CONFIG), lambda out: out["doc"] == want)


def items() -> None:
    """`items` sends each row to its own task; `items_batch` maps the list in one node."""

    def map_row(item: dict) -> dict:
        return {**item, "y": item["x"] * 2}

    def keep(state: Lists) -> Lists:
        return {"kept": [item for item in state["out"] if item["y"] % 3 == 0]}

    if WORKLOAD == "items_batch":
        graph = chain_of(Lists, [lambda state: {"out": [map_row(r) for r in state["rows"]]}, keep])
    else:
        graph = StateGraph(Lists)
        graph.add_node("map", lambda item: {"out": [map_row(item)]})
        graph.add_node("keep", keep)
        graph.add_conditional_edges(START, lambda state: [Send("map", r) for r in state["rows"]], ["map"])
        graph.add_edge("map", "keep")
        graph.add_edge("keep", END)
    app, rows = graph.compile(), [{"x": x} for x in range(SIZE)]
    want = [x * 2 for x in range(0, SIZE, 3)]
    measure_run(lambda: app.invoke({"rows": rows}, CONFIG), lambda out: [r["y"] for r in out["kept"]] == want)


def durable() -> None:
    """durability="sync" saves before the next step starts; the default lets the two overlap."""
    graph = chain_of(Counter, [add_one] * SIZE)
    seed = {"n": 0, "data": payload(100)} if "_100k" in WORKLOAD else {"n": 0}
    config = {**CONFIG, "configurable": {"thread_id": "run"}}

    def once() -> Sample:
        with tempfile.TemporaryDirectory(dir=os.environ.get("PEERS_DATA")) as folder:
            db = sqlite3.connect(Path(folder, "run.db"), check_same_thread=False)
            saver = SqliteSaver(db)
            saver.setup()
            app = graph.compile(checkpointer=saver)
            out, sample = timed(lambda: app.invoke(seed, config, durability="sync"))
            assert out == app.get_state(config).values == {**seed, "n": SIZE}
            assert db.execute("SELECT count(*) FROM checkpoints").fetchone()[0] >= SIZE
            db.close()
            return {**sample, "disk": sum(f.stat().st_size for f in Path(folder).iterdir())}

    measure(once)


def sleeper(ms: int, update: dict) -> Callable:
    async def step(_: dict) -> dict:
        await asyncio.sleep(ms / 1000)
        return update

    return step


def skew() -> None:
    """`skew_nested` makes each branch a subgraph, which gets round the superstep barrier."""
    graph, ends = StateGraph(Lists), []
    for prefix, sleeps in zip("ab", SKEW):
        steps = [sleeper(ms, {"out": [ms]}) for ms in sleeps]
        if WORKLOAD == "skew_nested":
            steps = [chain_of(Lists, steps).compile()]
        ends.append(row(graph, prefix, steps))
    app, loop = join(graph, ends), asyncio.new_event_loop()
    measure_run(lambda: loop.run_until_complete(app.ainvoke({"out": []}, CONFIG)), lambda out: sum(out["kept"]) == 440)


def many() -> None:
    async def add(state: Counter) -> Counter:
        return add_one(state)

    async def all_runs() -> list:
        return await asyncio.gather(*(app.ainvoke({"n": 0}, CONFIG) for _ in range(SIZE)))

    app, loop = chain_of(Counter, [add, add, sleeper(50, {}), add, add]).compile(), asyncio.new_event_loop()
    measure_run(lambda: loop.run_until_complete(all_runs()), lambda outs: outs == [{"n": 4}] * SIZE)


FAMILIES = {"chain": chain, "fanout": fanout, "payload": payload_chain, "items": items,
            "durable": durable, "skew": skew, "many": many}
FAMILIES[WORKLOAD.split("_")[0]]()
