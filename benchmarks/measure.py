"""Ways to time things. Every figure is a median, and what is compared is timed in turn."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent
ODDSMITH = (Path(sys.executable).with_name("oddsmith"),)
sys.path.append(str(HERE / "peers"))


class Row(NamedTuple):
    what: str
    measured: str

    def __str__(self):
        return f"| {self.what} | {self.measured} |"


def medians(*measures, rounds=3):
    """The median of each measure, over rounds in which they take turns."""
    taken = [[measure() for measure in measures] for _ in range(rounds)]
    return np.median(taken, axis=0)


def timed(work, clock=time.perf_counter):
    """A measure of the seconds that `work()` takes."""

    def measure():
        start = clock()
        work()
        return clock() - start

    return measure


def command(*words, **environment):
    """Run a program, and return what it printed."""
    words, environment = [*map(str, words)], os.environ | environment
    return subprocess.run(words, env=environment, capture_output=True, check=True).stdout


def alone(code):
    """The seconds and the peak megabytes of some code, in a process of its own."""
    script = f"""
import time
from measure import *
from oddsmith_crowd import crowd
from oddsmith.scenarios import *
run(crowd(2, 10, 100)).summary()
start = time.perf_counter()
{code}
peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print([time.perf_counter() - start, int(peak) / 1000])
"""
    return json.loads(command(sys.executable, "-c", script, PYTHONPATH=str(HERE)))
