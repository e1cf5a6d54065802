"""Immutable typed records that convert to and from JSON.

This stands in for `dataclasses`, whose import alone would spend a hook's whole time budget.
"""

from __future__ import annotations

import sys

from expcap.base.errors import FormatError
from expcap.base.types import Json, dataclass_transform

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from typing_extensions import Self

_SCALARS: dict[str, tuple[type, ...]] = {"str": (str,), "int": (int,), "float": (int, float), "bool": (bool,)}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    """Annotate the fields, with immutable defaults.

    A stored field is a scalar, a record, a named `Literal` of texts, or `tuple[X, ...]` of one of those.
    """

    FIELDS: ClassVar[dict[str, str]] = {}  # The annotation of each field, as it was written.
    REQUIRED: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        own = {name: annotation for name, annotation in cls.__annotations__.items() if not name.isupper()}
        cls.FIELDS = {**cls.FIELDS, **own}
        cls.REQUIRED = frozenset(name for name in cls.FIELDS if not hasattr(cls, name))

    def __init__(self, **values: Any) -> None:
        if not self.REQUIRED <= values.keys() <= self.FIELDS.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self.FIELDS)}; got {', '.join(values)}")
        self.__dict__.update(values)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; use replace()")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, name) == getattr(other, name) for name in self.FIELDS)

    def __hash__(self) -> int:
        return hash(tuple(getattr(self, name) for name in self.FIELDS))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({values})"

    def replace(self, **changes: Any) -> Self:
        if not changes.keys() <= self.FIELDS.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self.FIELDS)}; got {', '.join(changes)}")
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def to_json(self, *, sparse: bool = False) -> Json:
        """Return the fields as JSON. With `sparse`, leave out those that hold their default."""
        document = {}
        for name in self.FIELDS:
            value = getattr(self, name)
            if not sparse or name in self.REQUIRED or value != getattr(type(self), name):
                document[name] = _encode(value, sparse)
        return document

    @classmethod
    def from_json(cls, document: object) -> Self:
        """Build a record, checking the types of the known keys and ignoring the rest."""
        if not isinstance(document, dict):
            raise FormatError(f"a {cls.__name__.lower()} must be a JSON object")
        if missing := cls.REQUIRED - document.keys():
            raise FormatError(f"a {cls.__name__.lower()} needs {', '.join(sorted(missing))}")
        fields = cls.FIELDS
        return cls(**{name: cls._decode(name, fields[name], document[name]) for name in document if name in fields})

    @classmethod
    def named_type(cls, name: str) -> type[Record] | tuple[str, ...]:
        """Return the record class, or the values of the `Literal`, that an annotation names."""
        named: type[Record] | tuple[str, ...] = getattr(sys.modules[cls.__module__], name)
        return named

    @classmethod
    def _decode(cls, name: str, annotation: str, value: object) -> object:
        if annotation in _SCALARS:
            if type(value) not in _SCALARS[annotation]:
                raise FormatError(f"{name} must be of type {annotation}")
            return value
        if element := element_type(annotation):
            if not isinstance(value, list):
                raise FormatError(f"{name} must be a list")
            return tuple(cls._decode(name, element, item) for item in value)
        named = cls.named_type(annotation)
        if isinstance(named, tuple):
            # Any text is read, so that a value which a later release adds does not make the whole record unreadable.
            return cls._decode(name, "str", value)
        return named.from_json(value)


def element_type(annotation: str) -> str:
    """Return the X of `tuple[X, ...]`, or "" for any other annotation."""
    if not annotation.startswith("tuple["):
        return ""
    return annotation.removeprefix("tuple[").removesuffix(", ...]")


def _encode(value: object, sparse: bool) -> object:
    if isinstance(value, tuple):
        return [_encode(item, sparse) for item in value]
    if isinstance(value, Record):
        return value.to_json(sparse=sparse)
    return value
