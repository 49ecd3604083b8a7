"""Many calls on one large input, which goes to each worker once.

A new worker imports this file before it has read its input, so it imports nothing slow.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from bets.errors import InputError
from bets.memory import expect_arrays, override_trimming

Answer = TypeVar("Answer")
Submit = Callable[[Any], Future[Any]]

_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
_held: dict[str, Any] = {}
"""In a worker, the function of each job under way. It stays pickled until it is first needed."""


def run_all(
    function: Callable[[Any], Answer],
    tasks: Sequence[Any],
    tick: Callable[[int], None],
    executor: Executor | None = None,
    scheduler: str | None = None,
    here_too: bool = True,
) -> list[Answer]:
    """Return a function's answer to each task. The function carries the large input.

    The work goes to `executor`, or to the Dask cluster at `scheduler`, or to this machine's cores.
    In that last case this process is one of the workers, if `here_too`.
    """
    here_too = here_too and executor is None and scheduler is None
    with _submitter(function, executor, scheduler, here_too) as submit:
        if here_too:
            return _from_the_back(function, tasks, [submit(task) for task in tasks], tick)
        waiting, answers = {submit(task): place for place, task in enumerate(tasks)}, {}
        try:
            # A future is let go once read, or Dask would do its task again if its worker were lost.
            for future in as_completed(waiting):
                answers[waiting.pop(future)] = future.result()
                tick(1)
        finally:
            # Our own workers are stopped instead, and loky fails if it finds a cancelled task then.
            for future in waiting if executor or scheduler else ():
                future.cancel()
        return [answers[place] for place in range(len(tasks))]


def _from_the_back(
    function: Callable[[Any], Answer],
    tasks: Sequence[Any],
    futures: list[Future[Answer]],
    tick: Callable[[int], None],
) -> list[Answer]:
    """Do the last tasks here until the workers are met, so that a short job waits for none."""
    own: list[Answer] = []
    theirs = 0
    while futures and not futures[-1].done():
        futures.pop()
        own.append(function(tasks[len(futures)]))
        tick(1)
        while theirs < len(futures) and futures[theirs].done():
            futures[theirs].result()
            theirs += 1
            tick(1)
    return [future.result() for future in futures] + own[::-1]


@contextmanager
def _submitter(
    function: Callable[[Any], Any], executor: Executor | None, scheduler: str | None, spare: bool
) -> Iterator[Submit]:
    """Yield what hands a task to a worker. With `spare`, one core is left to this process."""
    if executor is not None:
        yield lambda task: executor.submit(function, task)
        return
    import cloudpickle
    from loky import ProcessPoolExecutor, cpu_count

    job = uuid4().hex
    if scheduler is not None:
        with _cluster(scheduler, job, cloudpickle.dumps(function)) as pool:
            yield partial(pool.submit, _call, job)
    elif cores := cpu_count() - spare:
        sent = job, cloudpickle.dumps(function)
        pool = ProcessPoolExecutor(cores, initializer=_hold, initargs=sent, env=_ONE_THREAD)
        try:
            yield partial(pool.submit, _call, job)
        finally:
            pool.shutdown(kill_workers=True)
    else:
        yield lambda _: Future()  # There is no other core, so nobody else will do it.


@contextmanager
def _cluster(scheduler: str, job: str, function: bytes) -> Iterator[Any]:
    try:
        from distributed import Client, WorkerPlugin
    except ImportError:
        raise InputError("--scheduler needs Dask: run pip install 'bets[cluster]'") from None

    class Holder(WorkerPlugin):
        """The scheduler keeps a plugin, and gives it to any worker that joins or is restarted."""

        def setup(self, worker: Any) -> None:
            _hold(job, function)

        def teardown(self, worker: Any) -> None:
            _drop(job)

    try:
        client: Any = Client(scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        client.register_plugin(Holder(), name=job)
        try:
            yield client.get_executor(pure=False)
        finally:
            client.unregister_worker_plugin(job)


def _hold(job: str, function: bytes) -> None:
    _held[job] = function
    expect_arrays()
    override_trimming(busy=True)


def _drop(job: str) -> None:
    _held.pop(job, None)
    override_trimming(busy=bool(_held))


def _call(job: str, task: Any) -> Any:
    function = _held[job]
    if isinstance(function, bytes):
        function = _held[job] = pickle.loads(function)
    return function(task)
