"""Tells scikit-build-core what a wheel depends on: among others, the series of torch that it is built with."""

from importlib.metadata import version


def dynamic_metadata(field: str, settings: object = None, project: object = None) -> list[str]:
    major, minor, *_ = version("torch").split(".")
    return ["numpy>=1.24", f"torch=={major}.{minor}.*"]
