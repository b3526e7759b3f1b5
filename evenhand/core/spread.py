"""Doing independent jobs side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Spread(Protocol):
    """Gives the jobs' answers in the order of the items. A job may run in another process."""

    def __call__(
        self, name: str, job: Callable[[Item], Answer], items: Sequence[Item]
    ) -> list[Answer]: ...


def on_threads(name: str, job: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    with ThreadPoolExecutor(cpu_count(), thread_name_prefix=name) as pool:
        return list(pool.map(job, items))
