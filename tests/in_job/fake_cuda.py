"""Stands in for torch.cuda: a stream that works only when told to, and that nobody may wait for."""

from types import SimpleNamespace

queued_ms = 0.0
done_ms = 0.0
capturing = False
events_made = 0
stream = "compute"


class Event:
    def __init__(self, *, enable_timing: bool) -> None:
        global events_made
        assert enable_timing
        events_made += 1
        self.at = 0.0

    def record(self, on: str) -> None:
        assert not capturing
        # Only the current stream has work.
        self.at = queued_ms if on == stream else 0.0

    def query(self) -> bool:
        assert not capturing
        return self.at <= done_ms

    def elapsed_time(self, end: "Event") -> float:
        assert self.query() and end.query()
        return end.at - self.at


def is_initialized() -> bool:
    return True


def memory_reserved() -> int:
    return 1 << 30


def current_device() -> int:
    return 0


def current_stream(_device: int) -> str:
    return stream


def is_current_stream_capturing() -> bool:
    return capturing


def get_device_properties(_device: int) -> SimpleNamespace:
    return SimpleNamespace(uuid="0a1b", pci_domain_id=0, pci_bus_id=0x9A, pci_device_id=0)
