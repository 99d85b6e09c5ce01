from support.smtp import certificate, server

__all__ = ["certificate", "server"]
