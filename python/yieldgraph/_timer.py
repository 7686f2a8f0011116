"""The part of the timer that runs in the training thread. It does no I/O and takes no lock."""

import threading
import time
from collections import deque
from numbers import Real
from typing import Any

from . import _settings
from ._device import DeviceClock
from ._identity import Record, identify
from ._problems import warn_once
from ._step import CHECKPOINT, COMMUNICATION, COMPUTE, DATA, Step

__all__ = ["CHECKPOINT", "COMMUNICATION", "COMPUTE", "DATA", "Timer"]

MOST_WAITING_STEPS = 10_000
# A job that has not touched a GPU by then runs on CPUs.
_STEPS_TO_FIND_A_GPU = 10
# Diagnosis waits for more steps than this before it calls a job hung.
_STEPS_USUALLY_QUEUED = 2
_NUMBERS = (int, float, Real)


class Timer:
    def __init__(self) -> None:
        self.thread = threading.get_ident()
        # Set where PyTorch's optimiser ends the steps, since no loop or callback does.
        self.automatic = False
        self.looping = True
        self.in_backward = False
        self.number = 1
        self.last_number: int | None = None
        self.usual_seconds: float | None = None
        # How long the GPU may go on with the steps that the host has queued.
        self.backlog_seconds = 0.0
        self.who: Record = identify()
        # The watchdog takes these.
        self.ended: deque[Step] = deque()
        self.dropped = 0
        self.step = Step()
        self.phases = [COMPUTE]
        self._began = self.since = time.perf_counter()
        self._collecting_since: float | None = None
        self._batch_tokens: dict[int, int] = {}
        self._training_source = 0
        self._flops_per_token = _settings.number("YIELDGRAPH_FLOPS_PER_TOKEN", 0)
        self._tries_for_device = _STEPS_TO_FIND_A_GPU
        self.device: DeviceClock | None = None
        self._look_for_device()

    def enter(self, phase: str) -> None:
        self._charge(phase)
        self.phases.append(phase)

    def leave(self) -> None:
        if len(self.phases) > 1:
            self._charge(self.phases[-2])
            self.phases.pop()

    def add_work(self, tokens: object, flops: object) -> None:
        if tokens is not None:
            self.step.tokens = _plus(self.step.tokens, tokens)
        if flops is not None:
            self.step.flops = _plus(self.step.flops, flops)

    def count_batch(self, batch: Any, source: int = 0) -> None:
        """Takes the size of a language model's batch for its tokens, unless they are given."""
        try:
            if hasattr(batch, "keys") and "input_ids" in batch:
                tokens = batch["input_ids"].numel()
                self._batch_tokens[source] = self._batch_tokens.pop(source, 0) + tokens
        except Exception:  # It is no tensor.
            return

    def end_step(self, number: int | None = None) -> None:
        self._charge(self.phases[-1])
        step, self.step = self.step, Step()
        step.number = self.last_number = self.number if number is None else number
        self.number = step.number + 1
        step.time = time.time()
        step.seconds, self._began = self.since - self._began, self.since
        if step.tokens is None and self._batch_tokens:
            # An evaluation's batches are no work, and come from another source.
            if self._training_source not in self._batch_tokens:
                self._training_source = next(reversed(self._batch_tokens))
            step.tokens = self._batch_tokens[self._training_source]
        self._batch_tokens.clear()
        if step.flops is None and step.tokens and self._flops_per_token:
            step.flops = step.tokens * self._flops_per_token
        if self.device is not None:
            self._keep(self.device.end_step(step, self.phases[-1]))
            ahead = max(0, self.device.steps_queued - _STEPS_USUALLY_QUEUED)
            self.backlog_seconds = ahead * (self.usual_seconds or 0)
            return
        self._look_for_device()
        self._keep([step])

    def finish(self) -> None:
        if self.device is not None:
            self._keep(self.device.finish())

    def on_collection(self, stage: str, _details: object) -> None:
        """For gc.callbacks. Whichever thread collects holds up all the others."""
        if stage == "start":
            self._collecting_since = time.perf_counter()
        elif self._collecting_since is not None:
            self.step.gc_seconds += time.perf_counter() - self._collecting_since

    def _charge(self, next_phase: str) -> None:
        now = time.perf_counter()
        phase = self.phases[-1]
        if (parts := self.step.parts) is not None:
            parts[phase] += now - self.since
        self.since = now
        if self.device is not None and next_phase != phase:
            self.device.switch_to(next_phase)

    def _keep(self, steps: list[Step]) -> None:
        for step in steps:
            # It falls at once and rises slowly, so that a checkpoint does not move it far.
            self.usual_seconds = min(step.seconds, 1.2 * (self.usual_seconds or step.seconds))
            if len(self.ended) < MOST_WAITING_STEPS:
                self.ended.append(step)
            else:
                self.dropped += 1

    def _look_for_device(self) -> None:
        if self._tries_for_device == 0:
            return
        self._tries_for_device -= 1
        try:
            self.device = DeviceClock.of_current_gpu(self.phases[-1])
            self.who = identify(self.device and self.device.properties)
        except Exception as error:
            warn_once("the GPU is not timed", error)


def _plus(total: float | None, more: object) -> float | None:
    if isinstance(more, _NUMBERS):
        return (total or 0) + float(more)
    warn_once("work is ignored", f"it is a {type(more).__name__}, not a number")
    return total
