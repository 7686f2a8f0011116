"""Times a job that does not know of the timer: its optimiser's step ends a step."""

import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _pytorch, _session
from ._device import is_capturing
from ._imports import when_imported

# A job with several optimisers is timed by the first, until it has rested for so many steps.
_STEPS_UNTIL_ANOTHER_LEADS = 50

_Call = Callable[..., Any]


def _steps_taken(optimiser: Any) -> int:
    """Adam's own count survives a restart. On a GPU it is not read, since that would wait."""
    try:
        count = next(iter(optimiser.state.values()))["step"]
        return int(count) if getattr(count, "is_cpu", True) else 1
    except Exception:  # It keeps none.
        return 1


class _StepEnder:
    def __init__(self) -> None:
        self._leader = 0
        self._rested = 0

    def __call__(self, optimiser: Any) -> None:
        timer = _session.timer
        if timer is None:
            self._leader = id(optimiser)
            if (timer := _session.begin(automatic=True)) is not None:
                timer.number = _steps_taken(optimiser) + 1
        elif timer.automatic:
            self._rested += 1
            if id(optimiser) == self._leader or self._rested > _STEPS_UNTIL_ANOTHER_LEADS:
                self._leader, self._rested = id(optimiser), 0
                timer.end_step()


class _CapturedSteps:
    """An optimiser that is captured in a CUDA graph steps whenever that is replayed."""

    def __init__(self, torch: Any, end_step: _StepEnder) -> None:
        self.optimisers: dict[int, Any] = {}

        def make_end(original: _Call) -> _Call:
            def capture_end(graph: Any, *args: Any, **kwargs: Any) -> Any:
                graph._yieldgraph_optimisers, self.optimisers = list(self.optimisers.values()), {}
                return original(graph, *args, **kwargs)

            return capture_end

        def make_replay(original: _Call) -> _Call:
            def replay(graph: Any, *args: Any, **kwargs: Any) -> Any:
                result = original(graph, *args, **kwargs)
                for optimiser in getattr(graph, "_yieldgraph_optimisers", ()):
                    end_step(optimiser)
                return result

            return replay

        _pytorch.wrap(torch.cuda.CUDAGraph, "capture_end", make_end)
        _pytorch.wrap(torch.cuda.CUDAGraph, "replay", make_replay)


class _CompiledSteps:
    """Compiled code can only leave a note: a call would break its graph, which may be an error.

    The step then ends when the job next asks for a batch, or else begins a backward pass.
    """

    def __init__(self, torch: Any, end_step: _StepEnder, is_compiling: Callable[[], bool]) -> None:
        self.optimiser: Any = None

        def make(original: _Call) -> _Call:
            def after_ending_step(*args: Any, **kwargs: Any) -> Any:
                if not is_compiling() and self.optimiser is not None and _in_training_thread():
                    optimiser, self.optimiser = self.optimiser, None
                    end_step(optimiser)
                return original(*args, **kwargs)

            return after_ending_step

        _pytorch.wrap(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", make)
        _pytorch.wrap(torch.autograd, "backward", make)


def _in_training_thread() -> bool:
    timer = _session.timer
    return threading.get_ident() == (timer.thread if timer else threading.main_thread().ident)


def _watch_optimisers(torch: Any) -> None:
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
    end_step = _StepEnder()
    captured = _CapturedSteps(torch, end_step)
    compiled = _CompiledSteps(torch, end_step, is_compiling)

    def hook(optimiser: Any, *_arguments: object) -> None:
        if is_compiling():
            compiled.optimiser = optimiser
        elif is_capturing():
            captured.optimisers[id(optimiser)] = optimiser
        else:
            end_step(optimiser)

    sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(hook)


def arm() -> None:
    """Costs nothing in a process that never imports PyTorch, and writes nothing until a step."""
    _pytorch.watch()
    when_imported("torch", _watch_optimisers)
