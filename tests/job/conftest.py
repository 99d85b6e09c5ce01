from support.lot import lot
from support.smtp import certificate, server

__all__ = ["certificate", "lot", "server"]
