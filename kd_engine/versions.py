"""The versions that a run was made with."""

import platform
from functools import cache
from importlib import metadata

_PACKAGES = ("kd-widgets", "numpy", "scipy", "torch", "sympy", "matplotlib")


@cache
def version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def made_with() -> str:
    packages = ", ".join(f"{package} {version(package)}" for package in _PACKAGES)
    return f"{packages}, Python {platform.python_version()}"
