"""Many markets, against one market with as many positions."""

from functools import partial

from measure import Row, alone, medians

TRADES = 10**7
MANY = f"""
data = crowd(2, 10**5, {TRADES}).to_dict()
data["markets"], data["traders"][0]["follows"] = [data.pop("market") | {{"count": 1000}}], 10
assert run(Scenario.from_dict(data), tape={{tape}}).markets["trades"].sum() > 0.99 * {TRADES}
"""
ONE = f"run(crowd(2, 10**6, {TRADES}), tape={{tape}}).markets"


def rows():
    for tape in (False, True):
        codes = (code.replace("{tape}", str(tape)) for code in (MANY, ONE))
        many, one = medians(*(partial(alone, code) for code in codes))
        ratio = many[0] / one[0]
        yield Row(
            "100,000 traders who each follow 10 of 1,000 markets, 10M trades"
            + ("" if tape else ", no tape"),
            f"{many[0]:.1f} s, {many[1]:.0f} MB: {ratio:.1f}× one market with 1M traders",
        )
