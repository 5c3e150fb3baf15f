"""Turns the lines of run.sh into Markdown tables and a chart: report.py RESULTS CHART.svg"""

import math
import sys
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

PEERS = ["flowgraph", "floor", "graph-flow", "dagrs", "mastra", "langgraph"]
CHARTED = [("chain", 100), ("fanout", 1000), ("payload", 50), ("durable", 100)]


class Result(NamedTuple):
    seconds: float
    megabytes: float


Results = dict[tuple[str, str, int], Result]


def read(path: Path) -> Results:
    """Of a case that was run several times, the fastest counts: other load only ever slows it."""
    results: Results = {}
    for line in path.read_text().splitlines():
        if not line.startswith("#") and "\tNaN\t" not in line:
            peer, _, workload, size, seconds, more = line.split("\t")
            extra = dict(pair.split("=") for pair in more.split())
            case, result = (peer, workload, int(size)), Result(float(seconds), float(extra["peak_rss_mb"]))
            results[case] = min(result, results.get(case, result))
    return results


def span(seconds: float) -> str:
    unit, scale = next((u, s) for u, s in [("s", 1), ("ms", 1e3), ("µs", 1e6)] if seconds * s >= 1 or s == 1e6)
    value = seconds * scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def comparison(results: Results) -> list[str]:
    cases = dict.fromkeys(case[1:] for case in results if case[0] != "flowgraph")
    rows = ["| Workload | " + " | ".join(PEERS) + " |", "|---" * (len(PEERS) + 1) + "|"]
    for workload, size in cases:
        found = (results.get((peer, workload, size)) for peer in PEERS)
        cells = (span(result.seconds) if result else "" for result in found)
        rows.append(f"| `{workload}` {size:,} | " + " | ".join(cells) + " |")
    return rows


def scaling(results: Results) -> list[str]:
    rows = ["| Workload | Sizes | Time at the largest | Time grows | Memory grows |", "|---" * 5 + "|"]
    for workload in dict.fromkeys(case[1] for case in results if case[0] == "flowgraph"):
        own = sorted((case[2], result) for case, result in results.items() if case[:2] == ("flowgraph", workload))
        steps = [(small, large) for (_, small), (_, large) in pairwise(own)]
        if steps:
            sizes = ", ".join(f"{size:,}" for size, _ in own)
            time = ", ".join(f"{large.seconds / small.seconds:.1f}×" for small, large in steps)
            memory = ", ".join(f"{large.megabytes / small.megabytes:.1f}×" for small, large in steps)
            rows.append(f"| `{workload}` | {sizes} | {span(own[-1][1].seconds)} | {time} | {memory} |")
    return rows


def chart(results: Results) -> str:
    """The time of one run, as a dot on a logarithmic axis from 1 µs to 10 s."""

    def x(seconds: float) -> float:
        return 190 + 70 * (math.log10(seconds) + 6)

    parts, y = [], 40
    for workload, size in CHARTED:
        parts.append(f'<text x="8" y="{y}" font-weight="bold">{workload} {size}</text>')
        for peer in (peer for peer in PEERS if (peer, workload, size) in results):
            seconds, colour = results[peer, workload, size].seconds, "#0969da" if peer == "flowgraph" else "#6e7781"
            parts.append(
                f'<g fill="{colour}"><text x="182" y="{y}" text-anchor="end">{peer}</text>'
                f'<circle cx="{x(seconds):.1f}" cy="{y - 4}" r="5"/>'
                f'<text x="{x(seconds) + 10:.1f}" y="{y}">{span(seconds)}</text></g>'
            )
            y += 18
        y += 12
    grid = [
        f'<path d="M{x(10**power):.0f} 22V{y - 20}" stroke="#d8dee4"/>'
        f'<text x="{x(10**power):.0f}" y="15" text-anchor="middle">{label}</text>'
        for power, label in enumerate(["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s", "10 s"], -6)
    ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y}" font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *grid, *parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    results = read(Path(sys.argv[1]))
    print(*comparison(results), "", *scaling(results), sep="\n")
    Path(sys.argv[2]).write_text(chart(results))


main()
