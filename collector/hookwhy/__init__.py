"""hookwhy's public Python API, for workers and the programs that start them. Every other name is private."""

TYPE_CHECKING = False  # `typing` alone would cost more to import than all of this
if TYPE_CHECKING:
    from hookwhy.runner.parent import StartupError, start_async_subprocess, start_process, start_subprocess
    from hookwhy.runner.worker import startup

__all__ = ["StartupError", "start_async_subprocess", "start_process", "start_subprocess", "startup"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'hookwhy' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("hookwhy.runner.worker" if name == "startup" else "hookwhy.runner.parent"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
