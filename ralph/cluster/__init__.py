"""Attempts on the workers of a Dask cluster (docs/cluster.md).

On the coordinator, `pool` finds a worker and `slot` sees an attempt through. On the worker, Dask calls
`worker`, which starts `seat` as a process of its own. `parcel` is what travels between them.
"""

import contextlib
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ralph.errors import RalphError

if TYPE_CHECKING:
    from ralph.runner.run import Run
    from ralph.runner.slots import Slot


@contextlib.contextmanager
def connect(run: "Run", address: str, jobs: int | None) -> Iterator[list["Slot"]]:
    """`jobs` slots, or one for each worker thread. Raises RalphError if the cluster cannot be used."""
    if not find_spec("distributed"):
        raise RalphError(
            "--scheduler needs Dask. Install ralph with its extra `cluster`: in ralph's source folder, "
            "run `pip install '.[cluster]'`."
        )
    from ralph.cluster.pool import open_pool
    from ralph.cluster.slot import RemoteSlot

    with open_pool(run, address) as pool:
        threads = pool.survey()
        yield [RemoteSlot(run, pool) for _ in range(jobs or threads)]
