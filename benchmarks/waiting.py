"""How long small commands keep a user waiting."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.runs import header, row


def seconds(command, folder, repeats=9, **settings):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(
            command, cwd=folder, env=os.environ | settings, capture_output=True, check=True
        )
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    knockon = Path(sys.executable).with_name("knockon")
    with tempfile.TemporaryDirectory() as folder:
        first = seconds([knockon, "demo"], folder, 1, NUMBA_CACHE_DIR=f"{folder}/cache")
        lines = Path(folder, "hotel.csv").read_text().splitlines()
        Path(folder, "cases.csv").write_text("\n".join(lines[:101]))
        polars = seconds([sys.executable, "-c", "import polars"], folder)
        header("Command", "Seconds", "Times `import polars`")
        for words in (["--help"], ["decide", "hotel.knockon", "cases.csv"]):
            taken = seconds([knockon, *words], folder)
            row(f"`knockon {words[0]}`", f"{taken:.2f}", f"{taken / polars:.1f}")
        row("`knockon demo`, compiling included", f"{first:.0f}", "")
