"""Execution of jobs in local processes or on Ray. Jobs and results carry their files, so no directory is shared."""

import concurrent.futures
import contextlib
import dataclasses
import multiprocessing
import os
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pebble

from dialog_bench import algorithms, runs
from dialog_bench.config import files, input_files
from dialog_bench.config.spec import RunSpec
from dialog_bench.training import trainer
from dialog_bench.training.interrupts import StopCondition, defer_interrupts

_POLL_SECONDS = 0.5
_stop_flag: Any = None  # in a local worker: shared memory that the driver sets when it receives a signal


class Job(NamedTuple):
    spec: RunSpec
    inputs: input_files.InputContents
    tensorboard: bool


type JobResult = dict[str, bytes] | str  # the files of the run directory by relative path, or an error message
type JobResults = Generator[tuple[RunSpec, JobResult]]


def run_job(job: Job, should_stop: StopCondition = lambda: False) -> JobResult:
    """Train one run in this process. A job that is stopped before it starts returns no files."""
    if should_stop():
        return {}
    try:
        algorithms.use_one_thread()
        with tempfile.TemporaryDirectory() as temporary_directory:
            run_directory = Path(temporary_directory, "run")
            run_directory.mkdir()
            spec = input_files.unpack_inputs(job.spec, job.inputs, Path(temporary_directory))
            log_directory = run_directory / files.TENSORBOARD_DIRECTORY if job.tensorboard else None
            model, run, is_finished = trainer.train_model(
                spec, tensorboard_directory=log_directory, should_stop=should_stop
            )
            runs.write_run(run_directory, dataclasses.replace(run, spec=job.spec), model, is_finished)
            paths = filter(Path.is_file, run_directory.rglob("*"))
            return {path.relative_to(run_directory).as_posix(): path.read_bytes() for path in paths}
    except Exception:  # a failed run must not end the sweep
        return traceback.format_exc()


def _dispatch_jobs(
    jobs: Iterable[Job],
    get_capacity: Callable[[], float],
    submit_job: Callable[[Job], concurrent.futures.Future[JobResult]],
    request_stop: Callable[[], Any],
) -> JobResults:
    """Keep `get_capacity()` jobs submitted. After a signal, submit no more, and wait for the jobs' checkpoints."""
    queue, specs = iter(jobs), dict[concurrent.futures.Future[JobResult], RunSpec]()
    with defer_interrupts() as should_stop:
        while True:
            while not should_stop() and len(specs) < get_capacity() and (job := next(queue, None)):
                specs[submit_job(job)] = job.spec
            if not specs:
                return
            if should_stop():
                request_stop()
            for future in concurrent.futures.wait(specs, _POLL_SECONDS, concurrent.futures.FIRST_COMPLETED).done:
                yield specs.pop(future), _get_job_result(future)


def _get_job_result(future: concurrent.futures.Future[JobResult]) -> JobResult:
    error = future.exception()
    if isinstance(error, pebble.ProcessExpired):
        return f"The worker process was killed (exit code {error.exitcode})."
    return future.result() if error is None else f"{type(error).__name__}: {error}"


def run_local_jobs(jobs: Iterable[Job], worker_count: int) -> JobResults:
    """Yield each result when it is ready. A killed worker fails only its own job."""
    context: Any = multiprocessing.get_context("spawn")
    stop_flag = context.RawValue("b", False)  # it has no lock that a killed worker could hold
    pool = pebble.ProcessPool(worker_count, initializer=_initialize_worker, initargs=[stop_flag], context=context)
    try:
        yield from _dispatch_jobs(
            jobs,
            get_capacity=lambda: worker_count,
            submit_job=lambda job: pool.schedule(_run_local_job, [job]),
            request_stop=lambda: setattr(stop_flag, "value", True),
        )
    finally:
        pool.stop()
        pool.join()


def _initialize_worker(stop_flag: Any) -> None:
    global _stop_flag
    _stop_flag = stop_flag
    threading.Thread(target=_exit_with_driver, daemon=True).start()


def _exit_with_driver() -> None:
    driver: Any = multiprocessing.parent_process()
    driver.join()
    os._exit(1)


def _run_local_job(job: Job) -> JobResult:
    # Terminals and job schedulers signal the whole process group. The worker stays alive to return its checkpoint.
    with contextlib.suppress(SystemExit), defer_interrupts() as should_stop:
        result = run_job(job, lambda: should_stop() or bool(_stop_flag.value))
    return result


class _RayStopFlag:
    def __init__(self) -> None:
        self._value = False

    def set_value(self) -> None:
        self._value = True

    def get_value(self) -> bool:
        return self._value


def _run_ray_job(job: Job, stop_flag: Any) -> JobResult:
    next_poll_time = 0.0

    def should_stop() -> bool:
        nonlocal next_poll_time
        if time.monotonic() < next_poll_time:
            return False
        next_poll_time = time.monotonic() + _POLL_SECONDS
        # `ray.get` would release this job's CPU while it waits, and Ray would start another job on it.
        return stop_flag.get_value.remote().future().result()

    return run_job(job, should_stop)


def run_ray_jobs(jobs: Iterable[Job], address: str) -> JobResults:
    """Yield each result when it is ready. Every node of the cluster at `address` needs this package."""
    try:
        import ray
    except ImportError:
        raise ValueError(f'--ray {address} needs the ray extra: pip install ".[ray]"') from None

    ray.init(address=address, log_to_driver=False, logging_level="error")
    try:
        stop_flag = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_RayStopFlag).remote()
        remote_function = ray.remote(num_cpus=1, max_retries=1)(_run_ray_job)
        yield from _dispatch_jobs(
            jobs,
            # Enough to let the cluster scale up, without holding the inputs of all jobs in memory.
            get_capacity=lambda: 2 * max(1, ray.cluster_resources().get("CPU", 0)),
            submit_job=lambda job: remote_function.remote(job, stop_flag).future(),
            request_stop=stop_flag.set_value.remote,
        )
    finally:
        ray.shutdown()
