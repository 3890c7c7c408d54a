"""Online learners, cost curves, the makers built from them, and the ledger."""

from .auction import call_auction
from .bettors import KT, Bettor, Cocob
from .book import Book
from .classic import ConstantProduct, LsLmsr, ProfitCharging
from .contract import check_maker
from .custom import CostFunction
from .descent import MirrorDescent
from .desk import Desk
from .experts import BettingExperts
from .hedged import Hedged
from .learners import Learner
from .ledger import Account
from .makers import CoinBetting, Learning, Lmsr, Maker, Optimistic, Quadratic, Tracking
from .parts import InputError
from .predictors import Last, Mean, MovingAverage, Predictor, Seasonal
from .securities import Securities

__all__ = [
    "KT",
    "Account",
    "BettingExperts",
    "Bettor",
    "Book",
    "Cocob",
    "CoinBetting",
    "ConstantProduct",
    "CostFunction",
    "Desk",
    "Hedged",
    "InputError",
    "Last",
    "Learner",
    "Learning",
    "Lmsr",
    "LsLmsr",
    "Maker",
    "Mean",
    "MirrorDescent",
    "MovingAverage",
    "Optimistic",
    "Predictor",
    "ProfitCharging",
    "Quadratic",
    "Seasonal",
    "Securities",
    "Tracking",
    "call_auction",
    "check_maker",
]
