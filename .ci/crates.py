#!/usr/bin/env python3
"""Prints the name and the folder of each crate that is published, those inside another crate's folder too."""

import json
import subprocess
from pathlib import Path

workspace = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"]))
for package in workspace["packages"]:
    if package["publish"] != []:
        print(package["name"], Path(package["manifest_path"]).parent.relative_to(workspace["workspace_root"]))
