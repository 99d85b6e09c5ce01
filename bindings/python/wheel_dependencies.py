"""Tells scikit-build-core what a wheel depends on: among others, exactly the torch that it is built with."""

from importlib.metadata import version


def dynamic_metadata(field: str, settings: object = None, project: object = None) -> list[str]:
    release = version("torch").partition("+")[0]
    return ["numpy>=1.24", f"torch=={release}"]
