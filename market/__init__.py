"""Online learners, cost curves, the makers built from them, and the ledger."""

from .bettors import KT, Bettor, Cocob
from .book import Book
from .descent import MirrorDescent
from .desk import Desk
from .experts import BettingExperts
from .learners import Learner
from .ledger import Account
from .makers import CoinBetting, Learning, Lmsr, Maker, Optimistic, Tracking
from .parts import InputError
from .predictors import Last, Mean, MovingAverage, Predictor, Seasonal

__all__ = [
    "KT",
    "Account",
    "BettingExperts",
    "Bettor",
    "Book",
    "Cocob",
    "CoinBetting",
    "Desk",
    "InputError",
    "Last",
    "Learner",
    "Learning",
    "Lmsr",
    "Maker",
    "Mean",
    "MirrorDescent",
    "MovingAverage",
    "Optimistic",
    "Predictor",
    "Seasonal",
    "Tracking",
]
