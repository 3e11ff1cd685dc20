import base64
import dataclasses
import os
from pathlib import Path


@dataclasses.dataclass(frozen=True, repr=False)
class Preview:
    """A grid of a batch's images or spectrograms, which a notebook shows, and its tokens."""

    png: bytes
    """Empty without images."""
    captions: list[str]
    """Of each row: its class, if there is a `Label`."""
    text: str = ""
    """Each row's pieces, with the tokens that carry loss marked."""
    clips: tuple[bytes, ...] = ()
    """A WAV file for each row, of the first `Audio` field that gives a wave."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a PNG, or without images as text. Clips go beside it, from `<stem>-0.wav` on."""
        path = Path(path)
        path.write_bytes(self.png or self.text.encode())
        for number, clip in enumerate(self.clips):
            path.with_name(f"{path.stem}-{number}.wav").write_bytes(clip)

    def __repr__(self) -> str:
        return self.text or f"Preview(captions={self.captions!r})"

    def _repr_png_(self) -> bytes | None:
        return self.png or None

    def _repr_html_(self) -> str | None:
        def embedded(kind: str, content: bytes) -> str:
            return f'src="data:{kind};base64,{base64.b64encode(content).decode()}"'

        players = "".join(
            f"<audio controls {embedded('audio/wav', one)}></audio>" for one in self.clips
        )
        return f"<img {embedded('image/png', self.png)}><br>{players}" if players else None
