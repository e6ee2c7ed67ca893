"""How many threads a job takes when the user sets no number."""

import os

import psutil


def available_cores() -> int:
    """Physical cores, less any that a job scheduler has withheld."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores
