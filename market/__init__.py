"""Online learners, cost curves, the makers built from them, and the ledger."""

from .book import Book
from .descent import MirrorDescent
from .desk import Desk
from .learners import Learner
from .ledger import Account
from .makers import Lmsr, Maker, Optimistic, Tracking
from .parts import InputError
from .predictors import Last, Mean, MovingAverage, Predictor, Seasonal

__all__ = [
    "Account",
    "Book",
    "Desk",
    "InputError",
    "Last",
    "Learner",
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
