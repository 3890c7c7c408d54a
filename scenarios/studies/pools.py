"""Where a study's batches run: this process, local workers, a Dask cluster or any Executor."""

import logging
import pickle
import types
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from concurrent.futures import ProcessPoolExecutor as Standard
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from typing import Any

import cloudpickle

from ...market import InputError
from .identity import installation
from .worker import Batch, Job, play, serve

MAX_WORKERS = 1024
Player = Callable[[list[Job], bool], Batch]
"""What a worker does with a batch: `play`, or a function of ours around it."""


class Pool:
    """Hands batches to an executor, which it starts when it is first needed."""

    def __init__(self, workers: int | None, executor: Any, scheduler: str | None) -> None:
        from loky import cpu_count

        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise InputError(f"workers must be from 1 to {MAX_WORKERS:,}, not {workers}")
        if _forks(executor):  # polars hangs in a forked process, so as many of our own stand in.
            workers, executor = workers or getattr(executor, "_max_workers", None), None
        self._exits, self._client = ExitStack(), None
        self._executor: Executor | None = executor
        self._workers = workers or cpu_count()
        if scheduler or hasattr(executor, "get_executor"):
            self._client = executor or self._exits.enter_context(_connect(scheduler or ""))
            self._executor = self._client.get_executor(pure=False)
        self._has_spoken = False
        self.is_local = self._executor is None
        self.by_value: Iterable[types.ModuleType] = ()
        """The user's modules, which workers elsewhere cannot import."""

    @property
    def size(self) -> int:
        if not self._client:
            return self._workers
        with self._connected():
            return max(sum(self._client.nthreads().values()), 1)

    def submit(self, jobs: list[Job], tapes: bool, player: Player = play) -> Future[Batch]:
        if self._executor is None:
            from loky import ProcessPoolExecutor

            # Workers fill the cores already, so their libraries need no threads of their own.
            threads = dict.fromkeys(
                ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1"
            )
            lifeline, ours = Pipe(duplex=False)
            self._exits.callback(ours.close)
            self._executor = ProcessPoolExecutor(
                self._workers, initializer=serve, initargs=(lifeline,), env=threads
            )
        speaks, self._has_spoken = not self._has_spoken, True
        work = player, self._pack(jobs), tapes, speaks or not self.is_local
        with self._connected():
            return self._executor.submit(_unpack_and_play, installation(), *work)

    def failure_of(self, future: Future[Batch]) -> BaseException | None:
        with self._connected():
            error = future.exception()
            if self._client and isinstance(error, CancelledError | OSError):
                raise error
        if isinstance(error, BrokenProcessPool) and isinstance(self._executor, Standard):
            # One crash breaks such a pool for good, so workers of our own take over.
            self._executor, self.is_local = None, True
        if isinstance(error, TypeError | AttributeError | ImportError) and not self.is_local:
            return InputError(f"a worker lacks Oddsmith, or has another version of it: {error}")
        return error

    def is_death(self, error: BaseException) -> bool:
        """Whether a worker died, so that the batch can be tried again."""
        if self.is_local:
            return (
                isinstance(error, BrokenExecutor) or type(error).__name__ == "ShutdownExecutorError"
            )
        return type(error).__name__ == "KilledWorker"

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._client:
                raise
            raise InputError(
                f"the Dask scheduler was lost ({type(error).__name__}); once it is back, the same "
                "command resumes from the runs that are done"
            ) from error

    def stop_workers(self) -> None:
        """End our own workers at once. The next batch starts new ones."""
        if self.is_local and self._executor:
            shutdown: Callable[..., None] = self._executor.shutdown
            shutdown(kill_workers=True)
            self._executor = None

    def close(self) -> None:
        self.stop_workers()
        self._exits.close()

    def _pack(self, jobs: list[Job]) -> bytes:
        with ExitStack() as undo:
            for module in self.by_value:
                is_plugin = module.__name__.startswith("oddsmith_plugin_")
                known = module.__name__ in cloudpickle.list_registry_pickle_by_value()
                if (is_plugin or not self.is_local) and not known:
                    cloudpickle.register_pickle_by_value(module)
                    undo.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return cloudpickle.dumps(jobs)
            except (TypeError, pickle.PicklingError) as error:
                raise InputError(
                    f"your parts cannot be sent to workers ({error}); use one worker"
                ) from None


def _forks(executor: Any) -> bool:
    context = getattr(executor, "_mp_context", None)
    return isinstance(executor, Standard) and bool(context) and context.get_start_method() == "fork"


def _unpack_and_play(
    wanted: dict[str, str], player: Player, jobs: bytes, tapes: bool, speaks: bool
) -> Batch:
    for name, version in installation().items():
        if version != wanted.get(name):
            raise InputError(
                f"a worker has {name} {version}, but this machine has {wanted.get(name)}, so their "
                "runs could differ; install the same on every worker"
            )
    if not speaks:  # One worker is enough to say that parts are being compiled.
        logging.getLogger("oddsmith").disabled = True
    return player(pickle.loads(jobs), tapes)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install Oddsmith with its [dask] extra") from None
    try:
        return Client(address, timeout=10, set_as_default=False)  # pyright: ignore
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
