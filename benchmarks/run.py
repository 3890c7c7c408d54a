"""Prints Oddsmith's speed beside its peers', as medians from one sitting."""

import statistics
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).parent / "peers"


def rate(name, *size):
    command = [sys.executable, PEERS / f"{name}_crowd.py", *map(str, size)]
    return int(subprocess.run(command, capture_output=True, check=True).stdout)


for outcomes, traders in [(2, 1000), (16, 1000), (2, 100_000), (16, 100_000)]:
    names = ("oddsmith", "cimba", "numba")
    rounds = [[rate(name, outcomes, traders, 2_000_000) for name in names] for _ in range(3)]
    ours, cimba, numba = map(statistics.median, zip(*rounds, strict=True))
    print(f"{outcomes} × {traders:,}: {ours / cimba:.1f}× cimba, {ours / numba:.1f}× numba")
