"""Online learners, cost curves, the makers built from them, and the ledger."""

from .auction import call_auction
from .book.rules import NoMaker, OrderBook
from .desk import Desk
from .learning.bettors import KT, Bettor, Cocob
from .learning.descent import MirrorDescent
from .learning.experts import BettingExperts
from .learning.learners import Learner
from .learning.predictors import Last, Mean, MovingAverage, Predictor, Seasonal
from .ledger import Position
from .makers.contract import check_maker
from .makers.curve import Curve
from .makers.custom import CostFunction
from .makers.fees import Fee, PurePurchase, Turnover, Variance
from .makers.hedged import Hedged
from .makers.leaning import Leaning
from .makers.learned import CoinBetting, Learning, Optimistic, Tracking
from .makers.lmsr import Lmsr, Quadratic
from .makers.ls_lmsr import LsLmsr
from .makers.maker import DepthChange, Maker
from .makers.pm_amm import PmAmm
from .makers.pools import ConstantProduct, ProfitCharging
from .makers.self_sizing import SelfSizing
from .order import Fill, Order
from .parts import InputError
from .securities import Securities

Book = Curve
"""What a hook is given as `market`, for annotations."""
Account = Position
"""What a strategy is given as `trader`, likewise."""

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
    "DepthChange",
    "Desk",
    "Fee",
    "Fill",
    "Hedged",
    "InputError",
    "Last",
    "Leaning",
    "Learner",
    "Learning",
    "Lmsr",
    "LsLmsr",
    "Maker",
    "Mean",
    "MirrorDescent",
    "MovingAverage",
    "NoMaker",
    "Optimistic",
    "Order",
    "OrderBook",
    "PmAmm",
    "Predictor",
    "ProfitCharging",
    "PurePurchase",
    "Quadratic",
    "Seasonal",
    "Securities",
    "SelfSizing",
    "Tracking",
    "Turnover",
    "Variance",
    "call_auction",
    "check_maker",
]
