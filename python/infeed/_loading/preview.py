import dataclasses
import os
from pathlib import Path


@dataclasses.dataclass(frozen=True, repr=False)
class Preview:
    """A grid of a batch's images, which a notebook shows inline, and its tokens as text."""

    png: bytes
    """Empty without images."""
    captions: list[str]
    """Of each row: its class, if there is a `Label`."""
    text: str = ""
    """Each row's pieces, with the tokens that carry loss marked."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a PNG, or without images as text."""
        Path(path).write_bytes(self.png or self.text.encode())

    def __repr__(self) -> str:
        return self.text or f"Preview(captions={self.captions!r})"

    def _repr_png_(self) -> bytes | None:
        return self.png or None
