"""Stand-ins for the parts of `typing` that run at import time.

Importing `typing` would cost a hook a quarter of its time. A type checker sees the real things.
"""

from __future__ import annotations

__all__ = ["Json", "Literal", "TypedDict", "dataclass_transform", "get_args"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, get_args

    from typing_extensions import TypedDict, dataclass_transform

    Json = dict[str, Any]  # Only for a document whose shape is somebody else's, or is not yet checked.
else:
    Json = dict
    get_args = tuple

    class Literal:
        def __class_getitem__(cls, values):
            return values

    class TypedDict:
        def __init_subclass__(cls, total=True):
            pass

        def __new__(cls, *entries, **values):
            return dict(*entries, **values)

    def dataclass_transform(**_):
        return lambda cls: cls
