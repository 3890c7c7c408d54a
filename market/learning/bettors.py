"""Coin betting (Orabona and Pál): KT and COCOB, on scalar and on vector coins."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ..native import Floats, Handle, Matrix, Struct, compiled, virtual
from ..parts import InputError, Part, Positive
from ..simplex import dot


class Purse(Struct):
    """A bettor's wealth and memory. It stakes wealth × `gain()` × θ, where θ sums the coins.

    It needs only inner products, so it serves scalars, vectors and kernels alike.
    """

    rounds: int
    volume: float  # Σ ‖coin‖, on top of any head start.
    square: float  # ‖θ‖².
    total: float  # θ, for scalar coins.
    log_wealth: float  # Wealth itself would overflow.

    @virtual
    def gain(self) -> float:
        """The share of wealth to stake for each unit of θ. Bettors differ only in this."""
        ...

    @compiled
    def settle(self, alignment: float, length: float) -> None:
        """Win or lose on a coin g, given as <θ, g> and ‖g‖."""
        self.log_wealth += math.log1p(self.gain() * alignment)
        self.square = max(self.square + 2 * alignment + length * length, 0.0)
        self.volume += length
        self.rounds += 1

    @compiled
    def fraction(self) -> float:
        """The signed share of wealth staked on a scalar coin."""
        return self.gain() * self.total

    @compiled
    def flip(self, coin: float) -> None:
        """Win or lose on a scalar coin."""
        self.settle(self.total * coin, abs(coin))
        self.total += coin
        self.square = self.total * self.total


class KtPurse(Purse):
    """On coin number t, the gain is 1/t."""

    @compiled
    def gain(self) -> float:
        return 1 / (self.rounds + 1)


class CocobPurse(Purse):
    """The gain is tanh(2‖θ‖ / (a (G + 1))) / ‖θ‖, where a is `caution` and G is `volume`."""

    caution: float

    @compiled
    def gain(self) -> float:
        slope, norm = 2 / (self.caution * (self.volume + 1)), math.sqrt(self.square)
        return math.tanh(slope * norm) / norm if norm > 1e-100 else slope  # Its limit at θ = 0.


class Bets(NamedTuple):
    """A bettor's course over T coins. Each array has T + 1 rows: before each coin, and after."""

    fractions: np.ndarray
    log_wealth: Floats

    @property
    def wealth(self) -> Floats:
        return np.exp(self.log_wealth)

    @property
    def stakes(self) -> np.ndarray:
        return (self.fractions.T * self.wealth).T


class Betting(Handle):
    """A bettor at work: read `stake`, then call `update(coin)`."""

    __slots__ = ("_gambler", "_shape")

    def __init__(self, purse: Purse, shape: tuple[int, ...]) -> None:
        self._gambler, self._shape = _Gambler(purse=purse, total=np.zeros(shape or 1)), shape

    @property
    def wealth(self) -> float:
        return float(np.exp(self._gambler.purse.log_wealth))

    @property
    def fraction(self) -> Any:
        """The signed share of wealth to stake next."""
        return self._gambler.purse.gain() * self._gambler.total.reshape(self._shape)

    @property
    def stake(self) -> Any:
        return self.wealth * self.fraction

    def update(self, coin: ArrayLike) -> Any:
        """Settle one coin, and return the next stake."""
        self.play(np.asarray(coin)[None])
        return self.stake

    def play(self, coins: ArrayLike) -> Bets:
        """Settle many coins, at compiled speed."""
        rows, width = as_coins(coins), len(self._gambler.total)
        if len(rows) and rows.shape[1] != width:
            raise InputError(f"each coin needs {width} entries, not {rows.shape[1]}")
        fractions, log_wealth = np.empty((len(rows) + 1, width)), np.empty(len(rows) + 1)
        self._gambler.run(rows, fractions, log_wealth)
        return Bets(fractions.reshape(-1, *self._shape), log_wealth)


class _Gambler(Struct):
    purse: Purse
    total: Floats

    @compiled
    def run(self, coins: Matrix, fractions: Matrix, log_wealth: Floats) -> None:
        purse, total = self.purse, self.total
        for t in range(len(fractions)):
            gain, log_wealth[t] = purse.gain(), purse.log_wealth
            for i in range(len(total)):
                fractions[t, i] = gain * total[i]
            if t < len(coins):
                purse.settle(dot(total, coins[t]), math.sqrt(dot(coins[t], coins[t])))
                for i in range(len(total)):
                    total[i] += coins[t, i]
                purse.square = dot(total, total)


class Bettor(Part, family="bettor"):
    """Bets on coins of length at most 1, and wins <stake, coin>."""

    wealth: Positive = 1.0
    """The opening wealth ε."""

    def purse(self) -> Purse:
        raise NotImplementedError

    def log_potential(self, coins: ArrayLike) -> float:
        """The logarithm of the wealth that is guaranteed after these coins."""
        raise NotImplementedError

    def gaussian_bound(self, coins: ArrayLike) -> tuple[float, float]:
        """(α, c) in the looser guarantee, wealth ≥ c · exp(‖θ‖² / 2α)."""
        raise NotImplementedError

    def start(self, dimension: int | None = None) -> Betting:
        """Begin a step-by-step run on scalar coins, or on vectors of this dimension.

        >>> betting = KT().start()
        >>> float(betting.update(1))  # It staked nothing, and now stakes half of its 1.
        0.5
        """
        return Betting(self.purse(), (dimension,) if dimension else ())

    def bets(self, coins: ArrayLike) -> Bets:
        """Run on a whole array: a number or a row for each coin.

        >>> KT().bets([1, 1, -1]).wealth.round(6).tolist()  # It wins 1/2, then loses 2/3 of all.
        [1.0, 1.0, 1.5, 0.5]
        """
        return Betting(self.purse(), np.shape(coins)[1:]).play(coins)

    def regret(self, coins: ArrayLike, comparator: ArrayLike) -> float:
        """What staking `comparator` every round would have won, less what the bettor won.

        >>> round(KT().regret([1, 1], comparator=1), 6)  # 2 against 1/2
        1.5
        """
        won = self.bets(coins).wealth[-1] - self.wealth
        return float(as_coins(coins).sum(axis=0) @ np.atleast_1d(comparator) - won)

    def regret_bound(self, coins: ArrayLike, comparator: ArrayLike) -> float:
        """Guaranteed: regret(u) ≤ ‖u‖ √(α ln(1 + α‖u‖²/c²)) + ε − c.

        >>> KT().regret_bound([1, 1, 1, 1], comparator=0)  # ε − c, where c = ε / 2√4
        0.75
        """
        (alpha, scale), norm = self.gaussian_bound(coins), float(np.linalg.norm(comparator))
        root = math.sqrt(alpha * math.log1p(alpha * (norm / scale) ** 2))
        return norm * root + self.wealth - scale


class KT(Bettor):
    """Krichevsky and Trofimov's bettor stakes the share θ/t of its wealth.

    θ is the sum of the coins so far, and t the number of the coming coin.

    >>> KT().bets([1, 1, 1]).fractions.round(3).tolist()  # 0, 1/2, 2/3, 3/4
    [0.0, 0.5, 0.667, 0.75]
    """

    def purse(self) -> Purse:
        return KtPurse(log_wealth=math.log(self.wealth))

    def log_potential(self, coins: ArrayLike) -> float:
        """ε 2ⁿ Γ((n + 1 + θ)/2) Γ((n + 1 − θ)/2) / (π n!), which it earns exactly on ±1 coins.

        >>> round(math.exp(KT().log_potential([1, 1, 1])), 6)  # (1 + 1/2)(1 + 2/3)
        2.5
        """
        rows = as_coins(coins)
        n, theta = len(rows), float(np.linalg.norm(rows.sum(axis=0)))
        gammas = math.lgamma((n + 1 + theta) / 2) + math.lgamma((n + 1 - theta) / 2)
        return math.log(self.wealth / math.pi) + n * math.log(2) + gammas - math.lgamma(n + 1)

    def gaussian_bound(self, coins: ArrayLike) -> tuple[float, float]:
        rounds = max(len(as_coins(coins)), 1)
        return rounds, self.wealth / (2 * math.sqrt(rounds))


class Cocob(Bettor):
    """Stakes the share tanh(2θ / (a (G + 1))), so small coins do not dilute its bets.

    >>> round(float(Cocob().bets([1]).fractions[1]), 4)  # θ = 1 and G = 2, so tanh(1/3)
    0.3215
    """

    caution: Annotated[float, Field(ge=2)] = 2.0
    """The divisor a. Its guarantee fails below 2."""
    head_start: Positive = 1.0
    """δ, where G = δ + Σ |coin| starts."""

    def purse(self) -> Purse:
        log_wealth = math.log(self.wealth)
        return CocobPurse(caution=self.caution, volume=self.head_start, log_wealth=log_wealth)

    def log_potential(self, coins: ArrayLike) -> float:
        """ε exp(‖θ‖² / (a G_n) − Σ ‖g_t‖ / (a (G_(t−1) + 1)))."""
        rows = as_coins(coins)
        lengths = np.linalg.norm(rows, axis=1)
        volumes = self.head_start + np.concatenate([[0], lengths.cumsum()])
        growth = (rows.sum(axis=0) ** 2).sum() / volumes[-1] - (lengths / (volumes[:-1] + 1)).sum()
        return math.log(self.wealth) + float(growth) / self.caution

    def gaussian_bound(self, coins: ArrayLike) -> tuple[float, float]:
        volume = self.head_start + float(np.linalg.norm(as_coins(coins), axis=1).sum())
        scale = self.wealth * (self.head_start / volume) ** (1 / self.caution)
        return self.caution * volume / 2, scale


def as_coins(coins: ArrayLike) -> Matrix:
    """A row for each coin, checked to be no longer than 1."""
    rows = np.asarray(coins, float)
    if rows.ndim not in (1, 2):
        raise InputError(f"coins are a list of numbers or of vectors, not of shape {rows.shape}")
    rows = rows[:, None] if rows.ndim == 1 else rows
    fits = np.einsum("ij,ij->i", rows, rows) <= 1 + 1e-9
    if not fits.all():
        row = int(fits.argmin())
        raise InputError(
            f"coin {row + 1} must have a length of 1 or less, not {rows[row].tolist()}"
        )
    return rows
