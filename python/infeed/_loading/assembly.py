"""From a user's tree of fields to the flat list that a native loader takes."""

import copy
import dataclasses
from typing import Any, TypeVar

from infeed import _native
from infeed._core import arguments, structure
from infeed._core.errors import ConfigError
from infeed._data import blend
from infeed._data.dataset import Dataset
from infeed._data.stream import Stream
from infeed._fields import Apply, Array, Field, Image, Index, Mask
from infeed._fields.audio import Audio
from infeed._fields.base import ColumnField
from infeed._fields.boxes import Boxes, ImageGeometry
from infeed._fields.columns import ApplyPart
from infeed._fields.followers import AnswerSpan, Follower, Length, PaddingMask
from infeed._fields.text import TokenField
from infeed._fields.unpacking import TextPart, UnpackingField
from infeed._loading.row_code import Applied, RowCode

_Follower = TypeVar("_Follower", bound=Follower | AnswerSpan | Boxes | Audio)


def check_fields(tree: Any) -> None:
    for leaf in structure.leaves(tree):
        if not isinstance(leaf, Field):
            raise arguments.refuse("Each of `fields`", "a field such as infeed.Label()", leaf)


def _nearest(paths: list[tuple[str, ...]], own: tuple[str, ...]) -> tuple[str, ...]:
    return max(paths, key=lambda path: list(map(str.__eq__, path, own)))


class Assembly:
    def __init__(self, data: Dataset, tree: Any) -> None:
        self._data = data
        self._read: set[Any] = set()  # The columns that native fields read.
        self._applied: list[Applied] = []
        self._outputs: dict[int, list[str]] = {}  # That are used of each such field, by its id.
        self._indices: dict[int, Any] = {}  # Of the tensors of each field that unpacks, likewise.
        self._tensors = 0
        self._code: list[RowCode] = []
        self.fields: list[Any] = []
        self.image_indices: list[int] = []

        for leaf in structure.leaves(tree):
            if isinstance(leaf, TextPart):
                self._outputs.setdefault(id(leaf.text), []).append(leaf.output)
        paths = structure.paths(tree)
        named = dict(zip(paths, structure.leaves(tree), strict=True))
        self._images = {path: leaf for path, leaf in named.items() if isinstance(leaf, Image)}
        self._audio = [path for path, leaf in named.items() if isinstance(leaf, Audio)]
        self._tokens = {
            path: leaf.text
            for path, leaf in named.items()
            if isinstance(leaf, TextPart) and isinstance(leaf.text, TokenField)
        }
        self.shape = structure.map_leaves(lambda leaf: self._add(leaf, paths.pop(0)), tree)
        """The tree, with the index of a tensor in a native batch at each leaf."""
        self.data = self._with_code()
        self.runs_python = bool(self._code or self._tokens or self._audio) or any(
            image._runs_python() for image in self._images.values()
        )

    def _add(self, field: Field, path: tuple[str, ...]) -> Any:
        if isinstance(field, TextPart):
            return self._add_unpacking(field.text, path)[field.output]
        if isinstance(field, ApplyPart):
            if id(field.apply) not in self._indices:
                self._indices[id(field.apply)] = self._add(field.apply, path)
            return self._indices[id(field.apply)][field.key]
        if isinstance(field, Apply):
            self._applied.append(applied := Applied(self._data, field, len(self._applied)))
            columns = iter(applied.columns)
            return structure.map_leaves(
                lambda _: self._add_native(Array(next(columns))._to_native()), applied.shape
            )
        assert isinstance(field, ColumnField)
        self._note_columns(field._columns(), type(field).__name__)
        if isinstance(field, Image):
            self.image_indices.append(self._tensors)
        if isinstance(field, Mask):
            field = self._beside_image(field, path)
        if isinstance(field, Follower) or (isinstance(field, Audio) and field.like is not None):
            field = self._following(field, path)
        return self._add_native(field._to_native(), name=ascii(path))

    def _note_columns(self, names: list[str], user: str) -> None:
        self._read.update(key for name in names for key in self._data._find_columns(name, user))

    def _images_under(self, key: str) -> list[tuple[str, ...]]:
        """Of Views under that key, it is the first."""
        return [path for path in self._images if path[-1:] == (key,) or path[-2:] == (key, "0")]

    def _beside_image(self, mask: Mask, path: tuple[str, ...]) -> Mask:
        """With the native name of its Image, or else its `like`, to be taken for a column."""
        like = str(mask.like)
        if keyed := self._images_under(like):
            own = _nearest(keyed, path)
            return dataclasses.replace(mask._with_fill_of(self._images[own]), like=ascii(own))
        readers = [one for one in self._images.values() if str(one.column) == like]
        return mask._with_fill_of([*readers, *self._images.values()][0]) if self._images else mask

    def _following(self, field: _Follower, path: tuple[str, ...]) -> _Follower:
        """With the native name of what is under the key that it is like, if anything is."""
        like = str(field.like)
        names: dict[tuple[str, ...], str] = {}
        if not isinstance(field, Boxes | ImageGeometry | Audio):
            names |= {own: self._name_of(text) for own, text in self._tokens.items() if like in own}
        if isinstance(field, Boxes | ImageGeometry | PaddingMask):
            names |= {own: ascii(own) for own in self._images_under(like)}
        if isinstance(field, Audio | Length | PaddingMask):
            names |= {own: ascii(own) for own in self._audio if own[-1:] == (like,) and own != path}
        named = copy.copy(field)
        if names:
            object.__setattr__(named, "like", names[_nearest(list(names), path)])
        return named

    def _name_of(self, field: UnpackingField) -> str:
        return f"#parts {list(self._outputs).index(id(field))}"

    def _add_unpacking(self, field: UnpackingField, path: tuple[str, ...]) -> Any:
        if id(field) not in self._indices:
            outputs = field._made_of(self._outputs[id(field)])
            self._note_columns(field._columns, type(field).__name__)
            own = self._following(field, path) if isinstance(field, AnswerSpan | Boxes) else field
            first = self._add_native(own._to_native(outputs), len(outputs), self._name_of(field))
            self._indices[id(field)] = {name: first + i for i, name in enumerate(outputs)}
        return self._indices[id(field)]

    def _add_native(self, field: Any, tensors: int = 1, name: str = "") -> int:
        self.fields.append(_native.NamedField(name or f"#{len(self.fields)}", field))
        self._tensors += tensors
        return self._tensors - tensors

    def _with_code(self) -> Any:
        data, native = self._data, self._data._native
        passed_on = [key for key in data._object_columns.values() if key in self._read]
        identity = "" if data._objects is None else data._objects.identity
        if identity:  # What Apply makes is random, so it cannot be staged with the rest.
            groups = [
                (passed_on, [], f"{identity} {native.fingerprint()}"),
                ([], self._applied, ""),
            ]
        else:
            groups = [(passed_on, self._applied, "")]
        for keys, applied, name in groups:
            if keys or applied:
                self._code.append(RowCode(data, keys, applied))
                native = native.with_columns([self._code[-1].columns(name)])
        return native


class PartsAssembly:
    """The same of a stream or a blend, each of whose parts runs the users' code by itself."""

    def __init__(self, data: Stream | blend.Blend, tree: Any) -> None:
        parts = blend.parts_of(data)
        streams = [part for part in parts if isinstance(part, Stream)]
        if streams and Index in map(type, structure.leaves(tree)):
            raise ConfigError(_native.NO_INDEX_OF_STREAMS)
        self._parts = [Assembly(p._sample() if isinstance(p, Stream) else p, tree) for p in parts]
        first = self._parts[0]
        for number, other in enumerate(self._parts):
            if other.shape != first.shape:
                raise ConfigError(
                    f"An Apply lays out its results for part {number} of the blend otherwise than "
                    "for part 0. Have it return the same arrays for all."
                )
        self.fields, self.shape, self.image_indices = first.fields, first.shape, first.image_indices
        natives = [
            part._native.with_sample(own.data) if isinstance(part, Stream) else own.data
            for part, own in zip(parts, self._parts, strict=True)
        ]
        self.data = data._to_native(natives) if isinstance(data, blend.Blend) else natives[0]
        self.runs_python = any(own.runs_python for own in self._parts) or any(
            stream._runs_python for stream in streams
        )
