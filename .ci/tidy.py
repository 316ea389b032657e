"""Run clang-tidy once on each of the given C files, even if the build compiles it twice.

Usage: tidy.py BUILD FILE...
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The analyser's default depth takes minutes longer, on paths through inlined fast paths.
ANALYSER = ["-Xclang", "-analyzer-config", "-Xclang", "mode=shallow"]
EXTRA_FLAGS = ["-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", *ANALYSER]


def tidy(database: str, source: Path) -> bool:
    flags = [f"--extra-arg={flag}" for flag in EXTRA_FLAGS]
    command = ["clang-tidy", "--quiet", "-p", database, *flags, str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry for entry in reversed(entries)}
    # What CMake does not compile is built by users' means, against the public headers.
    public = ["cc", "-D_GNU_SOURCE", "-DGASNET_SEQ", f"-I{build}/include", "-Itests", "-c"]
    for source in sources:
        entry = {"directory": os.getcwd(), "file": str(source), "arguments": [*public, str(source)]}
        commands.setdefault(source, entry)

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        passed = list(pool.map(lambda source: tidy(database, source), sources))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
