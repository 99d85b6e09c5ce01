from support.belt import belt, written
from support.smtp import certificate, server

__all__ = ["belt", "certificate", "server", "written"]
