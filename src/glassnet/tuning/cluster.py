"""Running jobs on a Dask cluster. Dask does the scheduling, and runs a lost worker's jobs again elsewhere."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import distributed

import glassnet
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.tuning.folds import Folds, Job

CONNECT_SECONDS = 4
WORKER_SECONDS = 60
"""How long the cluster may be without any worker."""


class _Table(distributed.WorkerPlugin):
    """The scheduler sends a plugin to each worker once, even to one that joins later. It stays in memory only."""

    def __init__(self, folds: "Folds") -> None:
        self.folds, self.version = folds, glassnet.__version__

    def setup(self, worker: Any) -> None:
        if self.version != glassnet.__version__:
            raise ImportError(f"a worker has glassnet {glassnet.__version__}")


class _Cleaner(distributed.SchedulerPlugin):
    """Takes the table off the cluster when its search is gone, even if that was killed."""

    def __init__(self, search: str, client: str) -> None:
        self.search, self.client = search, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.loop.add_callback(scheduler.remove_plugin, self.search)
            if self.search in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.search)


def _loss(search: str, job: "Job") -> float:
    table: Any = distributed.get_worker().plugins[search]
    return table.folds.loss(job)


@contextmanager
def on_cluster(folds: "Folds", scheduler: Any) -> Iterator[tuple[Callable[["Job"], Future[float]], Callable[[], int]]]:
    """Yields a function that submits a job, and one that counts the cluster's threads."""
    search = f"glassnet-{secrets.token_hex(8)}"
    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, distributed.Client) else stack.enter_context(_connect(scheduler))
        address = client.scheduler.address
        executor = client.get_executor(pure=False)
        last_worker = time.monotonic()

        def slots() -> int:
            nonlocal last_worker
            if client.status != "running":
                raise ConnectionError
            if threads := sum(client.nthreads().values()):
                last_worker = time.monotonic()
            elif time.monotonic() - last_worker > WORKER_SECONDS:
                raise InputError(
                    f"The scheduler at {address} has had no worker for {WORKER_SECONDS} seconds. "
                    f"Start one with: dask worker {address}"
                )
            return threads

        stack.callback(_withdraw, client, search)
        stack.callback(executor.shutdown, wait=False)
        try:
            _deliver(client, search, folds)
            yield lambda job: executor.submit(_loss, search, job), slots
        except distributed.KilledWorker as error:
            raise InputError("One job ended several workers in turn. They may need more memory.") from error
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            raise InputError(f"The connection to the scheduler at {address} was lost.") from error


@contextmanager
def _connect(address: Any) -> Iterator[distributed.Client]:
    if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"The scheduler must be an address such as tcp://127.0.0.1:8786, not {address!r}.")
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)  # Dask logs a traceback for what is explained here in a sentence.
        try:
            with ThreadPoolExecutor(1) as thread:  # in a notebook, this thread has an event loop already
                thread.submit(asyncio.run, _greet(address.strip())).result()
            client = distributed.Client(address.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # whatever else listens there may answer with anything
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}. Start one with `dask scheduler`, and give the address "
                "that it prints, such as tcp://127.0.0.1:8786."
            ) from error
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close()


async def _greet(address: str) -> None:
    """A client's own timeout ends once the port opens, so it would wait for ever on one that never answers."""
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as remote, asyncio.timeout(CONNECT_SECONDS):
        if (await remote.identity())["type"] != "Scheduler":
            raise ConnectionError("it is not a scheduler")


def _deliver(client: distributed.Client, search: str, folds: "Folds") -> None:
    try:
        client.register_plugin(_Cleaner(search, client.id), name=search)
        client.register_plugin(_Table(folds), name=search)
    except Exception as error:  # a worker's failure to unpickle arrives as a plain Exception
        raise InputError(
            f"The cluster could not take the table: {error}. "
            f"The scheduler and every worker need glassnet {glassnet.__version__} and its libraries, as here."
        ) from error


def _withdraw(client: distributed.Client, search: str) -> None:
    with suppress(OSError, KeyError, ValueError):  # the scheduler may be gone, or a worker may never have had the table
        if client.status == "running":
            client.unregister_scheduler_plugin(search)
            client.unregister_worker_plugin(search)
