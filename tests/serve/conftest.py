from support.lot import lot
from support.watch import watched

__all__ = ["lot", "watched"]
