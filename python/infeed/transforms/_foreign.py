from typing import Any

from infeed import _native
from infeed.transforms._base import Transform


class NotNativeError(Exception):
    """Another library's transform has no native counterpart, so it must run in Python."""


class Foreign(Transform):
    """The struct of this name in src/image/transforms/foreign.h, with all its members."""

    def __init__(self, struct: str, **members: Any) -> None:
        self.struct = struct
        vars(self).update(members)
        self.__post_init__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Foreign) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.struct)

    def __repr__(self) -> str:
        return f"<{self.struct}>"

    def _native_name(self) -> str:
        return self.struct

    def _to_native(self) -> Any:
        return _native.make_foreign(self.struct, self._read)
