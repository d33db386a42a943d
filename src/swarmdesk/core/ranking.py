"""Joining ranked lists whose scores cannot be compared."""

from collections.abc import Iterable
from itertools import zip_longest


def interleaved[T](lists: Iterable[Iterable[T]]) -> list[T]:
    """Each list's first, then each one's second, and so on."""
    merged = []
    for rank in zip_longest(*lists):
        merged += [each for each in rank if each is not None]
    return merged
