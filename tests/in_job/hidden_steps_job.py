"""A job whose optimiser steps where no hook runs: in compiled code, then in a CUDA graph."""

import importlib
from typing import Any

torch: Any = importlib.import_module("torch")
automatic: Any = importlib.import_module("yieldgraph._automatic")


class Descent(torch.optim.Optimizer):  # type: ignore[misc]
    """Unlike PyTorch's own it compiles whole, so a break in its graph is an error."""

    def step(self) -> None:
        with torch.no_grad():
            weights.sub_(weights.grad)


class Graph:
    """Stands in for CUDAGraph, which needs a GPU."""

    def capture_end(self) -> None:
        pass

    def replay(self) -> None:
        pass


torch.cuda.CUDAGraph = Graph
automatic.arm()
weights = torch.ones(2, requires_grad=True)
optimiser = Descent([weights], {})
step = torch.compile(lambda: optimiser.step(), backend="eager", fullgraph=True)
for batch in torch.utils.data.DataLoader(range(5)):
    (weights * batch).sum().backward()
    step()
assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 1

for graph in (whole := Graph(), forward := Graph()):
    automatic.is_capturing = lambda: True
    if graph is whole:
        optimiser.step()
    automatic.is_capturing = lambda: False
    graph.capture_end()
for _ in range(3):
    forward.replay()
    whole.replay()
