"""Learns whether the process ends in failure. Python tells its exit handlers no status."""

import builtins
import sys
import threading
from collections.abc import Callable
from typing import Any

_uncaught: SystemExit | None = None


def _is_failure(code: object) -> bool:
    """Python exits with 1 for any code but a whole number or None."""
    return code != 0 if isinstance(code, int) else code is not None


class _WatchedExit(SystemExit):
    """The job may catch it and go on. If not, Python reads its code once no frame is left."""

    def __getattribute__(self, name: str) -> Any:
        global _uncaught
        value = super().__getattribute__(name)
        if name == "code" and sys._getframe().f_back is None:
            _uncaught = SystemExit(value)
        return value


class _Exit:
    """Stands for `sys.exit`, `exit` or `quit`. A function would turn into a method in a class."""

    def __init__(self, owner: Any, name: str, is_timing: Callable[[], bool]) -> None:
        self.__module__, self.__name__ = owner.__name__, name
        self._original = getattr(owner, name)
        self._is_timing = is_timing

    def __call__(self, *arguments: object, **options: object) -> None:
        try:
            self._original(*arguments, **options)
        except SystemExit as ending:
            ends_process = threading.current_thread() is threading.main_thread()
            if ends_process and self._is_timing() and _is_failure(ending.code):
                raise _WatchedExit(*ending.args) from None
            raise

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> str:
        return self.__name__


def watch(is_timing: Callable[[], bool]) -> None:
    for owner, name in ((sys, "exit"), (builtins, "exit"), (builtins, "quit")):
        if hasattr(owner, name):
            setattr(owner, name, _Exit(owner, name, is_timing))


def failure() -> BaseException | None:
    """For an exit handler: the exception, or the exit with a status, that ends the process."""
    # Python keeps an exception that nothing caught. multiprocessing is still handling it.
    error = _uncaught or getattr(sys, "last_value", None) or sys.exc_info()[1]
    if isinstance(error, SystemExit):
        return SystemExit(error.code) if _is_failure(error.code) else None
    return error if isinstance(error, Exception) else None
