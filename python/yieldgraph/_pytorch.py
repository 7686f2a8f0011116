"""Finds the phases of a PyTorch job by wrapping a few calls. None of them changes a result."""

import functools
import os
import sys
from collections.abc import Callable
from threading import get_ident
from typing import Any

from . import _session
from ._imports import when_imported
from ._problems import warn_once
from ._session import Span
from ._timer import CHECKPOINT, COMMUNICATION, DATA, Timer

_Call = Callable[..., Any]

_COLLECTIVES = (
    "all_gather", "all_gather_into_tensor", "all_gather_object", "all_gather_single", "all_reduce",
    "all_to_all", "all_to_all_single", "barrier", "broadcast", "broadcast_object_list", "gather",
    "gather_object", "monitored_barrier", "recv", "reduce", "reduce_scatter",
    "reduce_scatter_single", "reduce_scatter_tensor", "scatter", "scatter_object_list", "send",
)  # fmt: skip


def wrap(owner: Any, name: str, make: Callable[[_Call], _Call]) -> None:
    if (original := getattr(owner, name, None)) is not None:
        setattr(owner, name, functools.wraps(original)(make(original)))


def _timer_of_this_thread(torch: Any) -> Timer | None:
    """On a GPU, a backward pass runs in a thread of its own while the training thread waits."""
    timer = _session.timer
    if timer is None or timer.thread == get_ident() or torch._C._current_graph_task_id() >= 0:
        return timer
    return None


def _as_communication(torch: Any, original: _Call) -> _Call:
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

    def timed(*args: Any, **kwargs: Any) -> Any:
        if is_compiling() or kwargs.get("async_op"):
            return original(*args, **kwargs)
        timer = _timer_of_this_thread(torch)
        if timer is None or timer.phases[-1] == COMMUNICATION:
            return original(*args, **kwargs)
        timer.enter(COMMUNICATION)
        try:
            return original(*args, **kwargs)
        finally:
            timer.leave()

    return timed


def _watch_collectives(torch: Any) -> None:
    for name in _COLLECTIVES:
        wrap(torch.distributed, name, functools.partial(_as_communication, torch))
    wrap(torch.distributed.Work, "wait", functools.partial(_as_communication, torch))


def _watch_streams(torch: Any) -> None:
    """FSDP gathers on other streams, and is blocked only where the compute stream waits."""

    def make(original: _Call) -> _Call:
        blocked = _as_communication(torch, original)
        is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

        def wait(stream: Any, *args: Any, **kwargs: Any) -> Any:
            if is_compiling() or (timer := _session.timer) is None or timer.device is None:
                return original(stream, *args, **kwargs)
            caller = sys._getframe(1).f_globals.get("__name__", "")
            counts = caller.startswith("torch.distributed") and stream == timer.device.stream
            return (blocked if counts else original)(stream, *args, **kwargs)

        return wait

    for name in ("wait_event", "wait_stream"):
        wrap(torch.cuda.Stream, name, make)


def _watch_backward(torch: Any) -> None:
    """DDP and FSDP wait for the gradients' collectives in a callback at the end of the pass.

    Callbacks run in order, so one that is queued first marks where compute ends. This leaves DDP's
    only communication hook to the job.
    """
    engine = torch.autograd.Variable._execution_engine
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

    def begin_wait() -> None:
        if (timer := _session.timer) is not None and timer.in_backward:
            timer.enter(COMMUNICATION)

    def on_first_node(_gradients: object) -> None:
        engine.queue_callback(begin_wait)

    def make(original: _Call) -> _Call:
        def backward(tensors: Any, *args: Any, **kwargs: Any) -> Any:
            if is_compiling() or (timer := _session.timer) is None or timer.thread != get_ident():
                return original(tensors, *args, **kwargs)
            loss = tensors[0] if type(tensors) in (list, tuple) and tensors else tensors
            node = getattr(loss, "grad_fn", None)
            alone = "world_size" not in timer.who
            # Activation checkpointing runs passes within the pass.
            if node is None or alone or timer.in_backward or _compiles_autograd():
                return original(tensors, *args, **kwargs)
            depth = len(timer.phases)
            # The hook goes with the graph.
            node.register_prehook(on_first_node)
            timer.in_backward = True
            try:
                return original(tensors, *args, **kwargs)
            finally:
                timer.in_backward = False
                while len(timer.phases) > depth:
                    timer.leave()

        return backward

    wrap(torch.autograd, "backward", make)


def _compiles_autograd() -> bool:
    """A hook would then be traced, not run."""
    module = sys.modules.get("torch._dynamo.compiled_autograd")
    return bool(getattr(module, "compiled_autograd_enabled", False))


def _watch_loaders(torch: Any) -> None:
    def make_next(original: _Call) -> _Call:
        def next_batch(iterator: Any) -> Any:
            timer = _session.timer
            # `steps` times and counts its own batches.
            if timer is None or timer.phases[-1] == DATA or timer.thread != get_ident():
                return original(iterator)
            with Span(DATA):
                batch = original(iterator)
            timer.count_batch(batch, id(getattr(iterator, "_dataset", None)))
            return batch

        return next_batch

    def make_iter(original: _Call) -> _Call:
        def start_workers(loader: Any) -> Any:
            with Span(DATA):
                return original(loader)

        return start_workers

    wrap(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", make_next)
    wrap(torch.utils.data.DataLoader, "__iter__", make_iter)


def _path_of(target: Any) -> str | None:
    """Of a path, an open file, or a writer of distributed checkpoints."""
    for path in (target, getattr(target, "name", None), getattr(target, "path", None)):
        if isinstance(path, str | os.PathLike):
            return os.fsdecode(path)
    return None


def as_checkpoint(original: _Call, position: int | None, *keywords: str) -> _Call:
    """The path is at `position` or under one of `keywords`. Saving to memory is no checkpoint."""

    def save(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs.get(keyword) for keyword in keywords]
        if position is not None:
            targets += args[position : position + 1]
        path = next(filter(None, map(_path_of, targets)), None)
        if path is None and position is not None:
            return original(*args, **kwargs)
        with Span(CHECKPOINT, path):
            return original(*args, **kwargs)

    return save


def _watch_saving(torch: Any) -> None:
    def make_sync(original: _Call) -> _Call:
        def sync(fd: Any) -> Any:
            # Loggers sync too, so it counts only in a step that has saved.
            if (timer := _session.timer) is None or timer.step.checkpoint_path is None:
                return original(fd)
            with Span(CHECKPOINT):
                return original(fd)

        return sync

    def watch_distributed(module: Any) -> None:
        for name in ("save", "async_save"):
            wrap(
                module,
                name,
                lambda save: as_checkpoint(save, None, "checkpoint_id", "storage_writer"),
            )

    wrap(torch, "save", lambda save: as_checkpoint(save, 1, "f"))
    wrap(os, "fsync", make_sync)
    when_imported("torch.distributed.checkpoint", watch_distributed)
    when_imported(
        "safetensors.torch",
        lambda module: wrap(module, "save_file", lambda save: as_checkpoint(save, 1, "filename")),
    )


def _watch_torch(torch: Any) -> None:
    watchers = [_watch_loaders, _watch_saving]
    if torch.distributed.is_available() and hasattr(torch._C, "_current_graph_task_id"):
        watchers += [_watch_collectives, _watch_backward, _watch_streams]
    for watcher in watchers:
        try:
            watcher(torch)
        except Exception as error:
            warn_once(f"PyTorch's {watcher.__name__.removeprefix('_watch_')} are not timed", error)


@functools.cache
def watch() -> None:
    when_imported("torch", _watch_torch)
