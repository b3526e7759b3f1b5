"""Fails unless the wheel holds exactly the package's tracked files."""

import subprocess
import sys
from zipfile import ZipFile

FOLDERS = ("flows", "tasks", "expectations")

tracked = subprocess.check_output(["git", "ls-files", "evenhand", *FOLDERS], text=True).split()
expected = {path if path.startswith("evenhand/") else f"evenhand/{path}" for path in tracked}
expected -= {f"evenhand/{link}" for link in FOLDERS}
packed = {path for path in ZipFile(sys.argv[1]).namelist() if ".dist-info/" not in path}
if packed != expected:
    sys.exit(f"missing: {sorted(expected - packed)}\nstray: {sorted(packed - expected)}")
print(f"the wheel holds the package's {len(packed)} files")
