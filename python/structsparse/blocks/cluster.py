"""Dask arrays as grids, with Dask's scheduler as the runner. Imported only when X is one."""

import uuid
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import dask
import numpy as np
from dask.base import get_scheduler
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef

from .._threads import one_core
from .grid import BLOCK_NUMBERS, Call, Grid, Node, Runner
from .tasks import check_block

#: Data of this many bytes that a graph carries, as `from_array` makes it, is sent only once.
LEAST_HELD_BYTES = 2**14
#: The blocks of one task must be in memory together: 540 MB.
BUNDLE_NUMBERS = 4 * BLOCK_NUMBERS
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


def _held_input(node: Node) -> Any:
    """The future of a call's first input, if all its inputs have one."""
    inputs = node.inputs if isinstance(node, Call) else ()
    futures = [each.graph.get(each.key) if isinstance(each, _Stored) else None for each in inputs]
    return futures[0] if futures and all(hasattr(each, "result") for each in futures) else None


def _one_call(calls: Sequence[Call]) -> Call:
    parts = [(call.function, len(call.inputs), call.constants) for call in calls]
    return Call(_in_turn, *(each for call in calls for each in call.inputs), parts=parts)


def _in_turn(*inputs: Any, parts: Sequence[tuple[Any, int, dict[str, Any]]]) -> list[Any]:
    rest = iter(inputs)
    return [function(*islice(rest, count), **constants) for function, count, constants in parts]


class DaskRunner(Runner):
    """Runs on the scheduler that `X.compute()` would use."""

    def __init__(self, X: Any) -> None:
        self._get: Any = get_scheduler(collections=[X])
        self._client: Any = getattr(self._get, "__self__", None)
        self.is_remote = self._client is not None
        # Results need not pass through the scheduler where the workers are sure to be in reach.
        is_near = type(getattr(self._client, "cluster", None)).__name__ == "LocalCluster"
        self._options = {"direct": True} if is_near else {}

    def count_threads(self) -> int:
        if self._client is None:
            return int(dask.config.get("num_workers", None) or dask.system.CPU_COUNT)
        return sum(self._threads.values())

    def run(self, nodes: Sequence[Node]) -> list[Any]:
        bundles = self._bundle(nodes)
        calls = [
            _one_call([nodes[i] for i in bundle]) if bundle[1:] else nodes[bundle[0]]
            for bundle in bundles
        ]
        with dask.config.set(_QUIET):
            results = self._get(*self._graph(calls), **self._options)
        values: dict[int, Any] = {}
        for bundle, result in zip(bundles, results, strict=True):
            values.update(zip(bundle, result if bundle[1:] else [result], strict=True))
        return [values[i] for i in range(len(nodes))]

    def _bundle(self, nodes: Sequence[Node]) -> list[list[int]]:
        """The positions of the nodes that will share each task.

        A task costs a third as much as reading a block from memory. So calls on blocks that one
        worker holds share tasks, as long as its threads all have work.
        """
        futures = {i: future for i, node in enumerate(nodes) if (future := _held_input(node))}
        if len(futures) < 3:
            return [[i] for i in range(len(nodes))]
        holders, by_worker = self._client.who_has(list(futures.values())), defaultdict(list)
        for i in range(len(nodes)):
            by_worker[min(holders.get(futures[i].key) or [""]) if i in futures else ""].append(i)
        bundles = [[i] for i in by_worker.pop("", [])]
        for worker, own in by_worker.items():
            threads = self._threads.get(worker, len(own))
            largest = max(np.prod(nodes[i].inputs[0].shape or BLOCK_NUMBERS) for i in own)
            count = min(
                threads * int(np.ceil(len(own) * largest / BUNDLE_NUMBERS / threads)), len(own)
            )
            bundles += [own[first::count] for first in range(count)]
        return bundles

    @cached_property
    def _threads(self) -> dict[str, int]:
        return dict(self._client.nthreads())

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
