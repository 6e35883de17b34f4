"""Spreads tasks over processes. Their matrices are too small for threads to help."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import joblib

from cutwatch.training.job import steps

MAX_WORKERS = 4  # each holds a cut, or a table of features and torch


def spread[T](work: Callable[..., T], tasks: Sequence[tuple[Any, ...]], what: str) -> list[T]:
    workers = min(MAX_WORKERS, joblib.cpu_count())
    # Loky takes the import of torch for a leak, and replaces the worker.
    warnings.filterwarnings("ignore", "A worker stopped while")
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        run = joblib.Parallel(workers, return_as="generator", max_nbytes=None)
        return list(steps(run(joblib.delayed(work)(*task) for task in tasks), what, len(tasks)))
