"""Dask arrays as grids, with Dask's scheduler as the runner. Imported only when X is one."""

import uuid
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.base import get_scheduler
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef

from .._threads import one_core
from .grid import Call, Grid, Node, Runner
from .tasks import check_block

#: Data of this many bytes that a graph carries, as `from_array` makes it, is sent only once.
LEAST_HELD_BYTES = 2**14
#: The vectors of a pass belong in its graph: unlike scattered data, they outlive a lost worker.
_QUIET = {"distributed.admin.large-graph-warning-threshold": 2**62}


@dataclass(frozen=True)
class _Stored:
    """The value of a key in a graph. A user's block has the shape that its array promises."""

    key: Hashable
    graph: Mapping[Any, Any]
    shape: tuple[int, int] | None = None


class _Step:
    """One call, as a task's function."""

    def __init__(self, key: Hashable, call: Call) -> None:
        self.key, self.function, self.constants = key, call.function, call.constants
        self.shapes = [getattr(each, "shape", None) for each in call.inputs]

    def __dask_tokenize__(self) -> Hashable:
        """Or Dask would hash the constants."""
        return self.key

    def __call__(self, *inputs: Any) -> Any:
        with one_core():
            checked = (
                value if shape is None else check_block(value, shape)
                for value, shape in zip(inputs, self.shapes, strict=True)
            )
            return self.function(*checked, **self.constants)


class DaskRunner(Runner):
    """Runs on the scheduler that `X.compute()` would use."""

    def __init__(self, X: Any) -> None:
        self._get: Any = get_scheduler(collections=[X])
        self._client = getattr(self._get, "__self__", None)
        self.is_remote = self._client is not None

    def count_threads(self) -> int:
        if self._client is None:
            return int(dask.config.get("num_workers", None) or dask.system.CPU_COUNT)
        return int(sum(self._client.nthreads().values()))

    def run(self, nodes: Sequence[Node]) -> list[Any]:
        with dask.config.set(_QUIET):
            return list(self._get(*self._graph(nodes)))

    def hold(self, nodes: Sequence[Node], *, even_here: bool = False) -> list[Node]:
        if not (self.is_remote or even_here):
            return list(nodes)
        graph, keys = self._graph(nodes)
        values = self.submit(graph, keys) if self.is_remote else self._get(graph, keys)
        return [
            _Stored(key, {key: value}, getattr(node, "shape", None))
            for node, key, value in zip(nodes, keys, values, strict=True)
        ]

    def submit(self, graph: Mapping[Any, Any], keys: list[Any]) -> list[Any]:
        """The futures of some keys, on a cluster."""
        with dask.config.set(_QUIET):
            return list(self._get(graph, keys, sync=False))

    @staticmethod
    def _graph(nodes: Sequence[Node]) -> tuple[dict[Any, Any], list[Any]]:
        tasks: dict[Any, Any] = {}
        sources, token = {}, uuid.uuid4().hex

        def add(node: Node) -> Any:
            if isinstance(node, _Stored):
                sources[id(node.graph)] = node.graph
                return node.key
            assert isinstance(node, Call)
            inputs = [TaskRef(add(each)) for each in node.inputs]
            key = (f"structsparse_{node.function.__name__.strip('_')}-{token}", len(tasks))
            tasks[key] = Task(key, _Step(key, node), *inputs)
            return key

        keys = [add(node) for node in nodes]
        for source in sources.values():
            tasks.update(source)
        return tasks, keys


def grid_of(X: Any) -> Grid:
    """Of a Dask array that has passed `check_matrix`."""
    runner, graph = DaskRunner(X), X.__dask_graph__()
    data = {key: value for key, value in graph.items() if _is_large_data(value)}
    if data and runner.is_remote:
        graph = {**graph, **dict(zip(data, runner.submit(data, list(data)), strict=True))}
    keys, (heights, widths) = X.__dask_keys__(), X.chunks
    # Optimisation drops the futures, which must live as long as the grid.
    futures = {key: value for key, value in graph.items() if isinstance(value, TaskRef)}
    graph = dict(X.__dask_optimize__(graph, keys)) | futures
    blocks = [
        [_Stored(keys[i][j], graph, (heights[i], widths[j])) for j in np.flatnonzero(widths)]
        for i in np.flatnonzero(heights)
    ]
    return Grid(runner, blocks, *(np.unique(np.cumsum((0, *sizes))) for sizes in X.chunks))


def _is_large_data(value: Any) -> bool:
    return hasattr(value, "shape") and sizeof(value) >= LEAST_HELD_BYTES
