import dataclasses
import os
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Preview:
    """A grid of a batch's images, which a notebook shows inline."""

    png: bytes = dataclasses.field(repr=False)
    captions: list[str]
    """Of each row: its class, if there is a `Label`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a PNG."""
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png
