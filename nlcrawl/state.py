"""What strategies, guards and indexes remember, without knowing where it is kept."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

import msgspec


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, as Python's."""
    return value.tolist()


class Table(ABC):
    """A durable map from text to bytes. Reads see the writes before them."""

    @abstractmethod
    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the values of those keys that have one."""

    @abstractmethod
    def put_many(self, values: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def delete(self, keys: Iterable[str]) -> None: ...

    @abstractmethod
    def items(self) -> Iterator[tuple[str, bytes]]:
        """Stream every pair, in no fixed order. Do not write to the table meanwhile."""

    def get(self, key: str) -> bytes | None:
        return self.get_many((key,)).get(key)

    def put(self, key: str, value: bytes) -> None:
        self.put_many({key: value})

    def load(self, key: str, default: Any = None) -> Any:
        """Read a value that `save` wrote."""
        value = self.get(key)
        return default if value is None else msgspec.json.decode(value)

    def save(self, key: str, value: Any) -> None:
        """Write a value as JSON."""
        self.put(key, msgspec.json.encode(value, enc_hook=_plain))


class State(Protocol):
    """A run's named tables.

    All use is inside a transaction that is exclusive, also among the workers of a fleet, and
    that commits whole or not at all. So read, change, write is safe.
    """

    @property
    def generation(self) -> int:
        """A number that changes when another worker has written, or a transaction was undone.

        Whoever caches a value that can change drops the cache when this number does.
        """

    def table(self, name: str) -> Table: ...


class MemoryTable(Table):
    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        return {key: self._values[key] for key in keys if key in self._values}

    def put_many(self, values: Mapping[str, bytes]) -> None:
        self._values.update(values)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._values.pop(key, None)

    def items(self) -> Iterator[tuple[str, bytes]]:
        return iter(self._values.items())


class MemoryState:
    """State that lasts as long as the process, for library use."""

    def __init__(self) -> None:
        self.generation = 0
        self._tables: dict[str, MemoryTable] = {}

    def table(self, name: str) -> Table:
        return self._tables.setdefault(name, MemoryTable())
