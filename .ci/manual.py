#!/usr/bin/env python3
"""manual.py ROOT: runs the example programs and the shell examples of ROOT/docs, with the binaries built last.

A shell block is run if it gives `flowgraph` a file of examples/. Run this under .ci/temporal.
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

# What each example program is given, and what it must print.
PROGRAMS = {
    "approver": ("", "The manager halves"),
    "hello": ("", ""),
    "planning": ("CSV\napprove\n", "# Risks"),
    "tenants": ("", "south's refund is paid"),
    "triage": ("approve\n", "The helpdesk received"),
}
# The pages that must have a block to run, each with a command to follow its first, and what the two must print.
PAGES = {
    "cli.md": ("grep -q 'Support triage' demo.html", ""),
    "import.md": ("", "Welcome back, Ada"),
    "operating.md": ("", "ready"),
    "serving.md": ("", "Hello, Ada"),
    "temporal.md": ("", "Ada"),
}
# The caller has done these.
SETUP = re.compile(r"^(cargo install|temporal server) .*\n", re.MULTILINE)

BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "debug").resolve()
TEMPORAL = os.environ["FLOWGRAPH_TEST_TEMPORAL"]


def check(name: str, script: str, folder: Path, given: str, expected: str) -> None:
    print(f"running {name}", flush=True)
    environment = os.environ | {"PATH": f"{BINARIES}:{os.environ['PATH']}", "TEMPORAL_ADDRESS": TEMPORAL}
    with tempfile.TemporaryFile() as printed:
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        shell = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=printed, start_new_session=True
        )
        try:
            # The limit only ends a hang.
            shell.communicate(given.encode(), timeout=600)
        finally:
            # An example that fails leaves its server running.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        printed.seek(0)
        text = printed.read().decode(errors="replace")
    if shell.returncode != 0:
        sys.exit(f"{text}\n{name} ended with status {shell.returncode}:\n{script}")
    if expected not in text:
        sys.exit(f"{text}\n{name} did not print `{expected}`")


def runnable_blocks(page: Path) -> list[str]:
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    runnable = [block for block in blocks if re.search(r"\bflowgraph .*\bexamples/", block)]
    return [SETUP.sub("", block).replace("127.0.0.1:7233", TEMPORAL) for block in runnable]


def require_free_port(block: str) -> None:
    """The examples of serving use the default port, and must not talk to another program there."""
    if "127.0.0.1:8080" in block:
        try:
            socket.create_server(("127.0.0.1", 8080)).close()
        except OSError as error:
            sys.exit(f"the manual's examples need the port 8080: {error}")


def main(root: Path) -> None:
    for name, (given, expected) in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            check(f"the example {name}", f"'{BINARIES}/examples/{name}'", Path(folder), given, expected)

    pages = {page.name: runnable_blocks(page) for page in sorted(root.glob("docs/*.md"))}
    # The manual of the last release may lack a page.
    for name in PAGES.keys() & pages.keys():
        if not pages[name]:
            sys.exit(f"docs/{name} has no shell example to run")
    for name, blocks in pages.items():
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(root / "examples", Path(folder, "examples"))
            for number, block in enumerate(blocks):
                after, expected = PAGES[name] if name in PAGES and number == 0 else ("", "")
                require_free_port(block)
                check(f"example {number + 1} of docs/{name}", block + after, Path(folder), "", expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
