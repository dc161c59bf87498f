"""Keep the latest of some costly values, within a bound on their size."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Threads may share one. Two that ask for the same new key at once both compute it."""

    def __init__(self, most: int, size_of: Callable[[Value], int]) -> None:
        self.most, self._size_of, self._lock = most, size_of, threading.Lock()
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self.size = 0
        self.favoured: frozenset[Hashable] = frozenset()  # keys that are dropped only after all others

    def find(self, key: Hashable) -> Value | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if (found := self.find(key)) is not None:
            return found
        value = compute()
        with self._lock:
            if self._values.setdefault(key, value) is value:
                self.size += self._size_of(value)
            while self.size > self.most:
                oldest = next((old for old in self._values if old not in self.favoured), next(iter(self._values)))
                self.size -= self._size_of(self._values.pop(oldest))
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self.size = 0
