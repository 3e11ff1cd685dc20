import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from infeed import _native
from infeed._core import arguments
from infeed._core.errors import DataError
from infeed._data import changes, columnar, file_options
from infeed._data.dataset import Dataset

# Each repository's URL, without a revision, and the commit that it is read at.
Commits = dict[str, str]

_HUB_URL = re.compile(r"(hf://datasets/[^/@]+/[^/@]+)(@refs/(?:pr|convert)/[^/]+|@[^/]*)?")


def stream(source: Any, *, format: str | None = None, **options: Any) -> "Stream":
    """Streams files of any total size. It lists them, and reads only enough to learn the columns.

    It takes the files, the formats and the options that `infeed.open` takes.
    """
    if not file_options.are_paths(source):
        wanted = "a path, a URL, a glob or a list of those. For data in memory use infeed.open()"
        raise arguments.refuse("stream()'s source", wanted, source)
    paths, checked = file_options.checked("stream", source, options)
    return _stream_files(paths, format, checked, {})


class Stream:
    """Records that are read in passing, from `infeed.stream`. It is immutable.

    It has no `len()` and no `data[i]`. Its columns are those of its first records.
    """

    def __init__(self, native: Any, make: Callable[..., "Stream"], *given: Any) -> None:
        self._native = native
        self._recipe = make, given

    def __repr__(self) -> str:
        return f"<infeed.Stream of {self._native.sample().location()}, columns {self.columns}>"

    def __reduce__(self) -> tuple[Callable[..., "Stream"], tuple[Any, ...]]:
        return self._recipe

    @property
    def columns(self) -> list[str]:
        return self._sample().columns

    @property
    def classes(self) -> list[str] | None:
        """The names of the numbers in its label column, where the source has them."""
        return self._sample().classes

    def rename(self, names: Mapping[str, str]) -> "Stream":
        """With new names for some columns. A dotted old name makes a column of a nested value."""
        names = changes.new_names(names)
        return Stream(self._native.rename(names), Stream.rename, self, names)

    def filter(
        self, column: str, *, minimum: Any = None, maximum: Any = None, one_of: Any = None
    ) -> "Stream":
        """As `Dataset.filter`, but the records are tested as they pass."""
        name = arguments.column("filter()'s column", column)
        return _filtered(self, name, minimum, maximum, changes.choices(one_of))

    def split(self, n: int) -> tuple["Stream", Dataset]:
        """Gives `rest, part`. `part` holds the first `n` records in memory, and `rest` never
        yields them."""
        rest, part = self._native.split(arguments.integer("split()'s count of records", n))
        return Stream(rest, _rest, self, n), Dataset(part, (_part, (self, n)))

    def _sample(self) -> Dataset:
        """What fields are checked against. While a row is made, it reads that row's record too."""
        return Dataset(self._native.sample(), (Stream._sample, (self,)))

    @property
    def _runs_python(self) -> bool:
        return self._native.format() in columnar.FORMATS

    def _at(self, commits: Commits) -> "Stream":
        """The same, with its repositories as they were. A commit that its URL names stays."""
        own = self._native.commits()
        if all(commits.get(repository, commit) == commit for repository, commit in own.items()):
            return self
        make, (first, *others) = self._recipe
        if isinstance(first, Stream):
            return make(first._at(commits), *others)
        return _stream_files(first, others[0], others[1], own | commits)


def _stream_files(
    paths: list[str],
    format: str | None,
    options: dict[str, Any],
    commits: Commits,
    fingerprint: int | None = None,
) -> Stream:
    native_options = file_options.to_native(format, options)
    pinned = [_pinned(path, commits) for path in paths]
    native = _native.stream(pinned, native_options, partial(columnar.open_corpus, native_options))
    found = native.sample().fingerprint()
    if fingerprint not in (None, found):
        raise DataError(
            f"{native.sample().location()}: its files are not those that it had when it was "
            "pickled. Restore them, or stream them again."
        )
    return Stream(native, _stream_files, paths, format, options, native.commits(), found)


def _pinned(path: str, commits: Commits) -> str:
    url = _HUB_URL.match(path)
    if url is None or url[1] not in commits or re.fullmatch("@[0-9a-f]{40}", url[2] or ""):
        return path
    return f"{url[1]}@{commits[url[1]]}{path[url.end() :]}"


def _filtered(data: Stream, column: str, *test: Any) -> Stream:
    native = data._native.filter(column, _native.Filter(*test))
    return Stream(native, _filtered, data, column, *test)


def _rest(data: Stream, n: int) -> Stream:
    return data.split(n)[0]


def _part(data: Stream, n: int) -> Dataset:
    return data.split(n)[1]
