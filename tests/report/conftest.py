from support.belt import belt, written
from support.lot import lot
from support.smtp import certificate, server

__all__ = ["belt", "certificate", "lot", "server", "written"]
