#!/usr/bin/env python3
"""changed.py BASE: prints the options of `cargo test --workspace` that pick the tests of the crates that changed."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def changed_files(base: str) -> list[Path]:
    edited = output("git", "diff", "-z", "--name-only", "--no-renames", "--merge-base", base)
    new = output("git", "ls-files", "-z", "--others", "--exclude-standard")
    return [Path(name) for name in (edited + new).split("\0") if name]


def concerns(file: Path, folder: Path) -> bool:
    if file in (Path("Cargo.toml"), Path("Cargo.lock")):
        return True
    if file.parts[0] == "docs" or file.match("*.md") and len(file.parts) == 1:
        return folder == Path("examples")
    return file.is_relative_to(folder)


def has_unit_tests(folder: Path) -> bool:
    return any(re.search(r"#\[(\w+::)?test\b", file.read_text()) for file in folder.glob("src/**/*.rs"))


def options(package: Package, folder: Path) -> set[str]:
    found = set()
    for target in package["targets"]:
        kind = target["kind"][0]
        if not target["test"] or target.get("required-features"):
            continue
        if kind in ("test", "example") or kind == "bin" and has_unit_tests(folder):
            found.add(f"--{kind}={target['name']}")
        elif kind == "lib" and has_unit_tests(folder):
            # cargo cannot pick one library of a workspace.
            found.add("--lib")
    return found


def main(base: str) -> None:
    files = changed_files(base)
    workspace = json.loads(output("cargo", "metadata", "--no-deps", "--format-version=1"))
    chosen = set()
    for package in workspace["packages"]:
        folder = Path(package["manifest_path"]).parent.relative_to(workspace["workspace_root"])
        if any(concerns(file, folder) for file in files):
            chosen |= options(package, folder)
    print(*sorted(chosen))


if __name__ == "__main__":
    main(sys.argv[1])
