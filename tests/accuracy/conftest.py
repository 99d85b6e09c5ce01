from support.mistaken import lot

__all__ = ["lot"]
