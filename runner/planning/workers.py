"""Runs simulations on this computer's cores, or on a Dask cluster, with the same results."""

import io
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import metadata
from typing import Any, cast

import cloudpickle
import joblib
from threadpoolctl import ThreadpoolController

from ...stimuli.scenes import SceneSettings
from ..displays.protocols import Progress
from ..errors import SessionError

Job = tuple[bytes, Any]  # a packed function, and its argument

CONNECT_SECONDS = 10


class _WithoutScenes(cloudpickle.Pickler):
    """A pickler that leaves out the scenes that settings cache, which can be many megabytes."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, SceneSettings):
            return super().reducer_override(obj)
        fields = {name: getattr(obj, name) for name in type(obj).model_fields}
        return object.__new__, (type(obj),), obj.__getstate__() | {"__dict__": fields}


def pack(function: Callable[[Any], Any]) -> bytes:
    """Pickle a function with any plugin's code.

    Dask keeps bytes in the task itself, so they outlive a lost worker.
    """
    try:
        _WithoutScenes(packed := io.BytesIO()).dump(function)
    except (pickle.PicklingError, TypeError) as error:
        raise SessionError(
            f"The study cannot be sent to the workers ({error}). Keep "
            "open files, locks and windows out of its plugins' global variables."
        ) from error
    return packed.getvalue()


_unpack = lru_cache(4)(pickle.loads)


def _run(number: int, job: Job) -> tuple[int, Any]:
    packed, argument = job
    # The limit is never lifted, since a worker's other threads may outlast this job.
    _libraries().limit(limits=1)
    return number, _unpack(packed)(argument)


@lru_cache(1)
def _libraries() -> ThreadpoolController:
    """Return the controller that limits BLAS to one thread.

    Sums that are split among threads round differently, and staircases would diverge.
    """
    from scipy import linalg, optimize  # noqa: F401 - SciPy has a BLAS of its own

    return ThreadpoolController()


class Workers:
    def __init__(self, jobs: int | None, progress: Progress | None) -> None:
        self._jobs, self._progress, self._done = jobs or -1, progress, 0

    def run(self, jobs: Sequence[Job], later: int) -> list[Any]:
        """Run the jobs, and return their results in order. About `later` more will follow."""
        total, results = self._done + len(jobs) + later, {}
        parallel = joblib.Parallel(self._jobs, batch_size=1, return_as="generator_unordered")  # pyright: ignore
        finished: Any = (
            parallel(joblib.delayed(_run)(*job) for job in enumerate(jobs)) if jobs else ()
        )
        for number, result in finished:
            results[number] = result
            self._done += 1
            if self._progress and self._done < total:
                self._progress(self._done, total)
        if self._progress and not later:
            self._progress(total, total)
        return [results[number] for number in range(len(jobs))]


@contextmanager
def open_workers(
    jobs: int | None, scheduler: str | None, progress: Progress | None
) -> Iterator[Workers]:
    with ExitStack() as stack:
        stack.enter_context(_libraries().limit(limits=1))
        if scheduler is not None:
            stack.enter_context(_cluster(scheduler))
        try:
            yield Workers(jobs, progress)
        except BrokenExecutor:
            raise SessionError(
                "A process of the simulation was ended, probably for lack of memory. Run it again "
                "with fewer --jobs."
            ) from None


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise SessionError(
            "--scheduler needs Dask. Install limen with its extra `cluster`, or run: "
            "pip install distributed"
        ) from None
    try:
        # A client would hang on an address that is none, or start a cluster of its own.
        get_address_host_port(address)
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SessionError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that `dask "
            "scheduler` prints, such as tcp://HOST:8786, or leave out --scheduler."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, CONNECT_SECONDS)
        except TimeoutError:
            raise SessionError(
                f"The Dask scheduler at {address} has no workers. Start some with: "
                f"dask worker {address}"
            ) from None
        _refuse_other_versions(client, address)
        if sum(cast("dict[str, int]", client.nthreads()).values()) == 1:
            logging.getLogger("limen").warning(
                f"The cluster at {address} has one thread, so this computer does the work."
            )
        try:
            with joblib.parallel_config("dask", client=client):
                yield
        except (CancelledError, distributed.KilledWorker) as error:
            raise SessionError(
                f"The cluster at {address} broke off ({str(error).splitlines()[0]}). Restart it, "
                "and run the plan again."
            ) from None


def _refuse_other_versions(client: Any, address: str) -> None:
    def version() -> str:  # sent whole, since a worker may lack limen
        return next((d.version for d in metadata.distributions(name="limen")), "none")

    for worker, theirs in client.run(version).items():
        if theirs != version():
            raise SessionError(
                f"The worker {worker} of {address} has another limen ({theirs}). Install limen "
                f"{version()} on every worker."
            )
