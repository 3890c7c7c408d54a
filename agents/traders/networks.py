"""Who listens to whom within a group. Networks stay sparse."""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator

from ...market.parts import InputError, Part, suggest

MAX_EDGES = 10_000_000

# The networkx generators that a scenario may name, and about how many edges each makes.
GENERATORS: dict[str, Callable[..., float]] = {
    "barabasi_albert": lambda n, m, **_: n * m,
    "complete": lambda n, **_: n * n / 2,
    "connected_caveman": lambda n, k, **_: n * k / 2,
    "connected_watts_strogatz": lambda n, k, **_: n * k / 2,
    "cycle": lambda n, **_: n,
    "erdos_renyi": lambda n, p, **_: n * n * p / 2,
    "gnm_random": lambda m, **_: m,
    "newman_watts_strogatz": lambda n, k, **_: n * k,
    "path": lambda n, **_: n,
    "planted_partition": lambda n, k, p_in, p_out, **_: n * (k * p_in + n * p_out) / 2,
    "powerlaw_cluster": lambda n, m, **_: n * m,
    "random_geometric": lambda n, radius, **_: n * n * min(math.pi * radius * radius, 1) / 2,
    "random_regular": lambda n, d, **_: n * d * d,  # It retries more as d grows.
    "relaxed_caveman": lambda n, k, **_: n * k / 2,
    "star": lambda n, **_: n,
    "watts_strogatz": lambda n, k, **_: n * k / 2,
    "wheel": lambda n, **_: 2 * n,
}


class Network(Part, family="network"):
    """A graph on a group's traders. In Python, any networkx graph will do."""

    def adjacency(self, count: int, seed: int) -> Any:
        """A scipy CSR array whose row k holds the weights that trader k gives to others."""
        raise NotImplementedError

    @classmethod
    def _from_data(cls, data: Any, validate: Callable[[Any], Any]) -> Self:
        if hasattr(data, "is_directed"):
            number = {node: k for k, node in enumerate(data)}
            weights: Counter[tuple[int, int]] = Counter()
            for a, b, weight in data.edges(data="weight", default=1):
                weights[number[a], number[b]] += weight  # A multigraph's parallel edges add up.
            edges = [(*ends, weight) for ends, weight in weights.items()]
            data = {
                "kind": "edges",
                "edges": edges,
                "directed": data.is_directed(),
                "nodes": len(data),
            }
        table = {"kind": data} if isinstance(data, str) else data
        if cls is Network and isinstance(table, Mapping) and isinstance(table.get("kind"), str):
            options = dict(table)
            if (name := options.pop("kind")) not in cls.kinds:
                data = {"kind": "generated", "generator": name, "options": options}
        return super()._from_data(data, validate)


class Generated(Network):
    """From a networkx generator, as in `{ kind = "watts_strogatz", k = 6, p = 0.1 }`."""

    generator: str
    """The generator's name. `n`, `l` and `seed` are filled in from the group."""
    options: dict[str, int | float] = Field(default_factory=dict)
    """Its other arguments."""

    @field_validator("generator")
    @classmethod
    def _known(cls, name: str) -> str:
        name = name.replace("-", "_").removesuffix("_graph")
        if name not in GENERATORS:
            raise ValueError(
                f"unknown network {name!r}; {suggest(name, [*GENERATORS, *cls.kinds])}"
            )
        return name

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.generator} | self.options

    def adjacency(self, count: int, seed: int) -> Any:
        import networkx as nx

        name = "fast_gnp_random" if self.generator == "erdos_renyi" else self.generator
        generate = getattr(nx, f"{name}_graph")
        signature = inspect.signature(generate)
        ours = {"n": count, "seed": seed}
        if name == "star":  # networkx counts only its leaves.
            ours["n"] = count - 1
        try:
            if "l" in signature.parameters:  # Some generators make l groups of k.
                ours["l"] = count // int(self.options.get("k") or count)
            ours = {key: value for key, value in ours.items() if key in signature.parameters}
            arguments = signature.bind(**ours, **self.options).arguments
            edges = GENERATORS[self.generator](**arguments | {"n": count})
            if edges > MAX_EDGES:
                raise ValueError(
                    f"it would make about {edges:.1e} edges, past the limit of {MAX_EDGES:,}"
                )
            graph = generate(**arguments)
        except (
            TypeError,
            ValueError,
            IndexError,
            ZeroDivisionError,
            nx.NetworkXException,
        ) as error:
            raise InputError(f"network {self.generator}: {error}") from None
        if len(graph) != count:
            raise InputError(f"network {self.generator} has {len(graph)} nodes for {count} traders")
        return sparse(np.array(graph.edges, float).reshape(-1, 2), count, graph.is_directed())


class Edges(Network):
    """A list of edges between traders, who are numbered from 0 within the group."""

    edges: tuple[tuple[int, int] | tuple[int, int, float], ...] = Field(max_length=MAX_EDGES)
    """Each is [listener, speaker], or [listener, speaker, weight]."""
    directed: bool = False
    """Whether an edge works one way only."""
    nodes: int | None = None
    """If given, the number of traders that the graph was made for."""

    def adjacency(self, count: int, seed: int) -> Any:
        if self.nodes not in (None, count):
            raise InputError(f"the network has {self.nodes} nodes for {count} traders")
        rows = np.array([(*edge, 1)[:3] for edge in self.edges], float).reshape(-1, 3)
        return sparse(rows, count, self.directed)


def sparse(edges: np.ndarray, count: int, directed: bool) -> Any:
    """The adjacency of rows of [listener, speaker] or [listener, speaker, weight]."""
    from scipy.sparse import csr_array

    ends = edges[:, :2]
    if len(edges) and not (edges.min() >= 0 and ends.max() < count and (ends % 1 == 0).all()):
        raise InputError(f"network: edges join traders 0 to {count - 1}, with weights of 0 or more")
    weights = edges[:, 2] if edges.shape[1] > 2 else np.ones(len(edges))
    _, once = np.unique(ends @ [count, 1], return_index=True)
    matrix = csr_array((weights[once], tuple(ends[once].T.astype(int))), shape=(count, count))
    return matrix if directed else matrix.maximum(matrix.T).tocsr()
