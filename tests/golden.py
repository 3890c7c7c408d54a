"""Seeded runs whose figures are saved, so that none moves unnoticed. Run this to save them anew.

They show that results are steady, not that they are right: the other tests do that.
"""

import json
from pathlib import Path

from oddsmith.market import Maker
from oddsmith.scenarios import load, run
from oddsmith.scenarios.files import bundled

FILE = Path(__file__).parent / "fixtures" / "golden.json"
FIGURES = ("trades", "revenue", "worst_case_loss", "deviation_l2", "truth_distance")
MAKERS = [
    k for k, maker in Maker.kinds.items() if maker.is_built_in() and k not in ("learning", "none")
]
RUNS = {name: (name, {}) for name in bundled()}
RUNS |= {f"pump, {kind}": ("pump", {"maker.kind": kind}) for kind in MAKERS}
# Random graphs differ between versions of networkx.
RUNS["echo-chambers"] = (
    "echo-chambers",
    {"traders.0.network": {"kind": "connected_caveman", "k": 20}},
)
RUNS["election, with a fee"] = ("election", {"maker.fee": 0.02})


def figures(name):
    summary = run(load(*RUNS[name])).summary()
    return {key: summary[key] for key in FIGURES if key in summary}


if __name__ == "__main__":
    FILE.write_text(json.dumps({name: figures(name) for name in RUNS}, indent=1) + "\n")
