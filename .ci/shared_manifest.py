#!/usr/bin/env python3
"""Prints the manifest of a package that has all of the workspace's outside dependencies, with their features."""

import json
import re
import subprocess

TREE = "cargo tree --locked --workspace --all-features --edges normal,dev --depth 1 --no-dedupe --prefix none"
# Our own crates have their path after the version, and so do not match.
OUTSIDE = re.compile(r"^(\S+) v([^ +|]+)\S*?(?: \(proc-macro\))?\|([^|]*)\|", re.MULTILINE)

tree = subprocess.check_output([*TREE.split(), "--format={p}|{f}|"], text=True)
print('[package]\nname = "flowgraph-shared"\nedition = "2024"')
for number, (name, version, features) in enumerate(sorted(set(OUTSIDE.findall(tree)))):
    print(f'\n[dependencies.d{number}]\npackage = "{name}"\nversion = "={version}"\ndefault-features = false')
    print("features =", json.dumps(features.split(",") if features else []))
