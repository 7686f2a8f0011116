"""Times phases on the GPU, which runs behind the host, with CUDA events that are read later.

A phase then lasts as long as it kept the compute stream from other work. All calls come from the
training thread, since a query from another would break the capture of a CUDA graph.
"""

import sys
import time
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ._problems import warn_once
from ._step import COMPUTE, Step, no_parts

MOST_EVENTS_IN_A_STEP = 4096
# CUDA's own queue holds the host back long before this, even where a step is one graph.
MOST_STEPS_AHEAD = 4096
_SECONDS_TO_FINISH = 0.5
# Slower than any GPU's clock drifts, so that a sum of its times never overtakes the host's.
_CLOCK_RATE = 0.9999

# An event, and the phase that begins at it.
_Mark = tuple[Any, str]


def is_capturing() -> bool:
    """Work that is being captured in a CUDA graph does not run."""
    cuda = sys.modules.get("torch.cuda")
    return cuda is not None and cuda.is_initialized() and cuda.is_current_stream_capturing()


@dataclass(slots=True)
class _Queued:
    step: Step
    # The first and the last give its length. Without any, the host's time stands.
    marks: list[_Mark]
    has_every_change: bool


class DeviceClock:
    @staticmethod
    def of_current_gpu(phase: str) -> "DeviceClock | None":
        """None unless the job already uses it, since an event would make a context there."""
        cuda = sys.modules.get("torch.cuda")
        if cuda is None or not cuda.is_initialized() or cuda.memory_reserved() == 0:
            return None
        return DeviceClock(cuda, phase)

    def __init__(self, cuda: Any, phase: str) -> None:
        self._index = cuda.current_device()
        self.properties = cuda.get_device_properties(self._index)
        self.stream = cuda.current_stream(self._index)
        self._cuda = cuda
        self._spare: list[Any] = []
        self._marks: list[_Mark] = []
        self._broken = False
        self._unread: deque[_Queued] = deque()
        self._last_end = time.time()
        self._has_every_change = self._mark(phase)

    @property
    def steps_queued(self) -> int:
        return len(self._unread)

    def switch_to(self, phase: str) -> None:
        if self._has_every_change:
            self._has_every_change = len(self._marks) < MOST_EVENTS_IN_A_STEP and self._mark(phase)

    def end_step(self, step: Step, phase: str) -> list[Step]:
        """Returns the steps that the GPU has finished since the last call."""
        step.parts = None
        self._follow_stream()
        ended = self._mark(phase)
        marks = self._marks if ended and len(self._marks) > 1 else []
        self._unread.append(_Queued(step, marks, self._has_every_change))
        self._marks, self._has_every_change = self._marks[-1:] if ended else [], ended
        return self._read()

    def finish(self) -> list[Step]:
        """Steps that the GPU has not finished by then are left out: it may never."""
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        steps = self._read()
        while self._unread and time.monotonic() < deadline:
            time.sleep(0.002)
            steps += self._read()
        return steps

    def _follow_stream(self) -> None:
        """A job warms up on a side stream before it captures a graph, and then leaves it."""
        try:
            if (
                self._may_call()
                and (stream := self._cuda.current_stream(self._index)) != self.stream
            ):
                self.stream, self._has_every_change = stream, False
        except Exception as error:
            self._give_up(error)

    def _mark(self, phase: str) -> bool:
        try:
            if not self._may_call():
                return False
            event = self._spare.pop() if self._spare else self._cuda.Event(enable_timing=True)
            event.record(self.stream)
        except Exception as error:
            self._give_up(error)
            return False
        self._marks.append((event, phase))
        return True

    def _may_call(self) -> bool:
        return not self._broken and not self._cuda.is_current_stream_capturing()

    def _give_up(self, error: Exception) -> None:
        self._broken = True
        warn_once("the GPU is no longer timed", error)

    def _read(self) -> list[Step]:
        steps = []
        while self._unread and (
            self._measure(self._unread[0]) or len(self._unread) > MOST_STEPS_AHEAD
        ):
            step = self._unread.popleft().step
            # The host queued its end at `time`. The GPU came to it no sooner than this.
            reached = min(time.time(), self._last_end + _CLOCK_RATE * step.seconds)
            self._last_end = step.time = max(step.time, reached)
            steps.append(step)
        return steps

    def _measure(self, queued: _Queued) -> bool:
        """False while there is more to learn of it."""
        step, marks = queued.step, queued.marks
        if self._broken or not marks:
            return True
        try:
            if not self._may_call() or not marks[-1][0].query():
                return False
            # With a change of stream, the ends need not come in order.
            if not queued.has_every_change and not marks[0][0].query():
                return False
            step.seconds = max(0.0, marks[0][0].elapsed_time(marks[-1][0]) / 1000)
            if queued.has_every_change:
                step.parts = _parts_between(marks, step.seconds)
        except Exception as error:
            self._give_up(error)
            return True
        # The last also begins the next step.
        self._spare.extend(event for event, _ in marks[:-1])
        return True


def _parts_between(marks: list[_Mark], seconds: float) -> dict[str, float]:
    parts = no_parts()
    for (begin, phase), (end, _) in pairwise(marks):
        if phase != COMPUTE:
            parts[phase] += begin.elapsed_time(end) / 1000
    parts[COMPUTE] = max(0.0, seconds - sum(parts.values()))
    return parts
