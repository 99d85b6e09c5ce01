from support.lot import lot
from support.watch import make_plant, watched

__all__ = ["lot", "make_plant", "watched"]
