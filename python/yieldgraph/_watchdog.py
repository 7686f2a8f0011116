"""The thread that sends records and heartbeats, and tells where the job is when it stalls."""

import json
import sys
import threading
import time
import traceback
from collections import deque
from itertools import islice

from . import _flight_recorder, _settings
from ._identity import Record, led_groups
from ._output import Output, RefusedError
from ._problems import warn_once
from ._timer import COMMUNICATION, COMPUTE, Timer

MOST_UNSENT_LINES = 20_000
SHORTEST_STALL_SECONDS = 10.0
# The first step may compile the model.
_FIRST_STALL_SECONDS = 120.0
_SECONDS_BETWEEN_STACKS = 60.0
_LINES_IN_A_WRITE = 2_000
_MOST_FRAMES = 40
_SECONDS_TO_FINISH = 2.0


def _compact(record: Record) -> str:
    return json.dumps(record, separators=(",", ":"))


class Watchdog:
    def __init__(self, timer: Timer, output: Output) -> None:
        self._timer = timer
        self._output = output
        self._interval = _settings.number("YIELDGRAPH_INTERVAL", 0.05, 10) or 5.0
        self._lines: deque[str] = deque()
        self._dropped = 0
        self._groups: set[str] = set()
        self._unsent_dump: bytes | None = None
        # Of the stall that was last reported.
        self._stalled_at: float | None = None
        self._stack_sent_at = 0.0
        self._waits_in_collective = False
        self._last_word: Record = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="yieldgraph", daemon=True)
        self._thread.start()

    def stop(self, error: BaseException | None) -> None:
        self._last_word = {"phase": "finished"}
        if error is not None:
            summary = "".join(traceback.format_exception_only(type(error), error)).strip()
            self._last_word = {"phase": "failed", "error": summary[:1000]}
        self._stopping.set()
        self._thread.join(_SECONDS_TO_FINISH)

    def _run(self) -> None:
        last = False
        while not last:
            last = self._stopping.wait(self._interval)
            self.take_turn()

    def take_turn(self) -> None:
        for task, problem in (
            (self._take_steps, "steps are not recorded"),
            (self._take_groups, "process groups are not recorded"),
            (self._beat, "there is no heartbeat"),
            (self._send, "records cannot be delivered, and are kept while there is room"),
        ):
            try:
                task()
            except Exception as error:
                warn_once(problem, error)

    def _add(self, line: str) -> None:
        if len(self._lines) >= MOST_UNSENT_LINES:
            self._lines.popleft()
            self._dropped += 1
        self._lines.append(line)

    def _add_record(self, kind: str, members: Record) -> None:
        who = {key: value for key, value in self._timer.who.items() if key != "gpu_uuid"}
        self._add(_compact({"yieldgraph": kind, **who, **members}) + "\n")

    def _take_steps(self) -> None:
        who = _compact(self._timer.who)[1:-1]
        for _ in range(len(self._timer.ended)):
            self._add(self._timer.ended.popleft().as_json(who))

    def _take_groups(self) -> None:
        for group in led_groups(self._groups):
            self._add_record("group", group)

    def _beat(self) -> None:
        timer = self._timer
        since, phases = timer.since, timer.phases[:]
        now, still = time.time(), time.perf_counter() - since
        # A host that has queued many steps waits for them all when it next needs a result.
        still = max(0.0, still - timer.backlog_seconds)
        beat: Record = {
            "time": round(now, 3),
            "step": timer.last_number,
            "phase": phases[-1] if timer.looping or len(phases) > 1 else "",
            "since": round(now - still, 3),
        }
        usual = timer.usual_seconds
        patience = _FIRST_STALL_SECONDS if usual is None else max(SHORTEST_STALL_SECONDS, 2 * usual)
        if self._last_word:
            beat |= {"since": beat["time"], **self._last_word}
        elif still > patience:
            self._describe_stall(since, beat)
        pushed_out_by_this = len(self._lines) >= MOST_UNSENT_LINES
        if dropped := self._dropped + timer.dropped + pushed_out_by_this:
            warn_once("records are being dropped", "they cannot be sent as fast as they come")
            beat["dropped"] = dropped
        self._add_record("heartbeat", beat)

    def _describe_stall(self, since: float, beat: Record) -> None:
        is_new = self._stalled_at != since
        self._stalled_at = since
        if is_new or time.monotonic() - self._stack_sent_at >= _SECONDS_BETWEEN_STACKS:
            self._stack_sent_at = time.monotonic()
            beat["stack"] = self._stack()
        if is_new:
            self._waits_in_collective = False
            self._take_dump()
        # A host whose GPU waits in a collective blocks later, wherever it needs a result.
        if self._waits_in_collective and beat["phase"] in (COMPUTE, "") and self._timer.device:
            beat["phase"] = COMMUNICATION

    def _stack(self) -> str:
        """Without the source's lines, which may lie on the very filesystem that hangs."""
        frame = sys._current_frames().get(self._timer.thread)
        frames = [
            f"{one.f_code.co_filename.rpartition('-packages/')[2]}:{line} in {one.f_code.co_name}"
            for one, line in (traceback.walk_stack(frame) if frame else ())
            if one.f_globals.get("__package__") != __package__
        ]
        return "\n".join(reversed(frames[:_MOST_FRAMES]))

    def _take_dump(self) -> None:
        try:
            dump = _flight_recorder.read_dump()
        except Exception as error:
            warn_once("the Flight Recorder cannot be read", error)
            return
        if dump is not None:
            self._waits_in_collective = _flight_recorder.has_unfinished_call(dump)
            owner = {"job": self._timer.who.get("job", "")}
            self._unsent_dump = _compact(owner | dump).encode()

    def _send(self) -> None:
        who = self._timer.who
        while self._lines:
            lines = list(islice(self._lines, _LINES_IN_A_WRITE))
            try:
                self._output.append("".join(lines).encode(), who)
            except RefusedError as error:
                warn_once("records were refused", error)
                self._dropped += len(lines)
            for _ in lines:
                self._lines.popleft()
        if self._unsent_dump is not None:
            name = f"flight-recorder-{time.time():.0f}-rank_{who['rank']}.json"
            try:
                self._output.put_dump(name, self._unsent_dump, who)
            except RefusedError as error:
                warn_once("a dump was refused", error)
            self._unsent_dump = None
