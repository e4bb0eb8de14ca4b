"""Attempts on the workers of a Dask cluster (docs/cluster.md).

On the coordinator, `pool` finds a worker and `slot` sees an attempt through. On the worker, Dask calls
`worker`, which starts `worker_process`. `transfer` is what travels between them.
"""

import contextlib
from collections.abc import Iterator
from importlib.util import find_spec

from ralph.model.errors import RalphError
from ralph.runner.context import Run
from ralph.runner.slots import Slot


@contextlib.contextmanager
def connect(run: Run, address: str, jobs: int | None) -> Iterator[list[Slot]]:
    """`jobs` slots, or one for each worker thread. Raises RalphError if the cluster cannot be used."""
    if not find_spec("distributed"):
        raise RalphError(
            "--scheduler needs Dask. Install ralph with its extra `cluster`: in ralph's source folder, "
            "run `pip install '.[cluster]'`."
        )
    from ralph.runner.cluster.pool import open_pool
    from ralph.runner.cluster.slot import RemoteSlot

    with open_pool(run, address) as pool:
        threads = pool.survey()
        yield [RemoteSlot(run, pool) for _ in range(jobs or threads)]
