"""Immutable typed records that convert to and from JSON.

This stands in for `dataclasses`, whose import alone would spend a hook's whole time budget.
"""

from __future__ import annotations

from expcap.model.errors import FormatError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from typing_extensions import Self, dataclass_transform

    Json = dict[str, Any]
else:
    Json = dict

    def dataclass_transform(**_):
        return lambda cls: cls


RECORD_TYPES: dict[str, type[Record]] = {}
_SCALARS: dict[str, tuple[type, ...]] = {"str": (str,), "int": (int,), "float": (int, float), "bool": (bool,)}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    """Annotate the fields, with immutable defaults. Stored fields are scalars, records or `tuple[X, ...]`."""

    FIELDS: ClassVar[dict[str, str]] = {}
    REQUIRED: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        own = {name: kind for name, kind in cls.__annotations__.items() if not name.isupper()}
        cls.FIELDS = {**cls.FIELDS, **own}
        cls.REQUIRED = frozenset(name for name in cls.FIELDS if not hasattr(cls, name))
        RECORD_TYPES[cls.__name__] = cls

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
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**vars(self), **changes})

    def to_json(self, *, sparse: bool = False) -> Json:
        """With `sparse`, fields that hold their default are left out."""
        cls = type(self)
        return {
            name: _encode(getattr(self, name), sparse)
            for name in self.FIELDS
            if not sparse or name in self.REQUIRED or getattr(self, name) != getattr(cls, name)
        }

    @classmethod
    def from_json(cls, data: object) -> Self:
        """Check the types of the known keys and ignore the rest."""
        if not isinstance(data, dict):
            raise FormatError(f"a {cls.__name__.lower()} must be a JSON object")
        if missing := cls.REQUIRED - data.keys():
            raise FormatError(f"a {cls.__name__.lower()} needs {', '.join(sorted(missing))}")
        fields = cls.FIELDS
        return cls(**{name: _decode(name, fields[name], value) for name, value in data.items() if name in fields})


def _encode(value: object, sparse: bool) -> object:
    if isinstance(value, tuple):
        return [_encode(item, sparse) for item in value]
    return value.to_json(sparse=sparse) if isinstance(value, Record) else value


def _decode(name: str, kind: str, value: object) -> object:
    if kind in RECORD_TYPES:
        return RECORD_TYPES[kind].from_json(value)
    if kind.startswith("tuple[") and isinstance(value, list):
        return tuple(_decode(name, kind[len("tuple[") : -len(", ...]")], item) for item in value)
    if type(value) not in _SCALARS.get(kind, ()):
        raise FormatError(f"{name} must be {'a list' if kind.startswith('tuple') else 'of type ' + kind}")
    return value
