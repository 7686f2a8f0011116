"""The one timer of this process, from its first step until the process ends."""

import atexit
import contextlib
import gc
import os
import sys
from threading import get_ident

from . import _exit_status, _settings
from ._output import chosen_output
from ._problems import warn_once
from ._timer import Timer
from ._watchdog import Watchdog

timer: Timer | None = None
_watchdog: Watchdog | None = None
_failed = False


def begin(*, automatic: bool = False) -> Timer | None:
    """Starts the timer if need be. None where it is switched off, or cannot start."""
    global timer, _watchdog, _failed
    if timer is None and not _failed and not _settings.is_off():
        from . import _pytorch

        try:
            new = Timer()
            new.automatic = automatic
            _watchdog = Watchdog(new, chosen_output())
            timer = new
            gc.callbacks.append(new.on_collection)
            _stop_at_exit()
            _pytorch.watch()
        except Exception as error:
            _failed = True
            warn_once("the timer cannot start", error)
    if timer is not None and not automatic:
        timer.automatic, timer.thread = False, get_ident()
    return timer


def stop(error: BaseException | None = None) -> None:
    """Says that training has ended, in `error` if one is given, and sends what is left.

    It waits two seconds at most, and is called by itself when the process exits.
    """
    ending, watchdog = timer, _watchdog
    _forget()
    if ending is not None and watchdog is not None:
        ending.finish()
        watchdog.stop(error)


def _forget() -> None:
    global timer, _watchdog
    if timer is not None:
        with contextlib.suppress(ValueError):
            gc.callbacks.remove(timer.on_collection)
    timer = _watchdog = None


def _at_exit() -> None:
    stop(_exit_status.failure())


def _stop_at_exit() -> None:
    atexit.unregister(_at_exit)
    atexit.register(_at_exit)
    # A process that multiprocessing forked skips atexit.
    if (utilities := sys.modules.get("multiprocessing.util")) is not None:
        utilities.Finalize(None, _at_exit, exitpriority=0)


class Span:
    """Counts a block for a phase, unless it runs beside the training thread."""

    __slots__ = ("_path", "_phase", "_timer")

    def __init__(self, phase: str, path: str | None = None) -> None:
        self._phase = phase
        self._path = path
        self._timer: Timer | None = None

    def __enter__(self) -> None:
        if timer is None or timer.thread != get_ident():
            return
        self._timer = timer
        if self._path and timer.step.checkpoint_path is None:
            timer.step.checkpoint_path = _absolute(self._path)
        timer.enter(self._phase)

    def __exit__(self, *_error: object) -> None:
        if self._timer is not None:
            self._timer.leave()
            self._timer = None


def _absolute(path: str) -> str:
    """It follows no link, since that would touch the disk. A URL loses its user and its query."""
    scheme, is_url, rest = path.partition("://")
    if is_url:
        host, slash, name = rest.partition("?")[0].partition("/")
        return f"{scheme}://{host.rpartition('@')[2]}{slash}{name}"
    try:
        return os.path.abspath(path)  # noqa: PTH100
    except OSError:
        return path


# A loader's worker is no rank, and has no watchdog.
os.register_at_fork(after_in_child=_forget)
# Not at the first step: `sys.exit(main())` looks the function up before that.
if not _settings.is_off():
    _exit_status.watch(lambda: timer is not None)
