"""What to tell somebody who is waiting for a run."""

from typing import Any

from webapp.runs import disk, queue
from webapp.runs.models import Run, Status

COMPILING = "Compiling the search kernels. This happens once, and takes about half a minute."
NO_WORKER = "No worker is alive, so this run cannot start. Start one with `policyscope worker`."


def progress(run: Run) -> dict[str, Any]:
    position = queue.position(run)
    no_worker = run.status == Status.QUEUED and not queue.live_workers()
    stopping = run.is_active and run.stop_requested
    if not run.is_active:
        text = run.message
    elif stopping:
        text = "Stopping, and keeping the best so far."
    elif disk.is_full():
        text = disk.DISK_FULL
    elif no_worker:
        text = NO_WORKER
    elif position:
        text = f"Waiting for a worker: number {position} in the queue."
    elif run.compiling:
        text = COMPILING
    else:
        planned = max(run.planned_iterations, run.iteration_count + 1)
        text = f"Iteration {run.iteration_count + 1} of at most {planned}."
    return {
        "status": run.status,
        "active": run.is_active,
        "done": run.iteration_count,
        "planned": run.planned_iterations,
        "position": position,
        "compiling": run.compiling,
        "stopping": stopping,
        "no_worker": no_worker,
        "text": text,
    }
