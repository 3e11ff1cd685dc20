"""Streams Arrow files. Each is one run, and its batches are its chunks."""

from collections.abc import Iterator
from typing import Any

from infeed._data.columnar import corpus, files, schemas
from infeed._data.columnar.corpus import Rows, Segment
from infeed._data.columnar.ipc import IpcFile
from infeed._data.columnar.limits import Limits


class ArrowCorpus(corpus.Corpus):
    def __init__(self, sources: list[Any], options: Any) -> None:
        super().__init__(sources, options)
        sizes = {number: sources[number].size() for number in self.numbers}
        self.segments = [Segment(number, 0, size, 1, size) for number, size in sizes.items()]
        for source in map(sources.__getitem__, self.numbers):
            file = IpcFile(files.Reader(source, ahead=1 << 20))
            if (batch := next(filter(len, file.batches(self._limits(source))), None)) is not None:
                break
        else:
            raise self.no_records()
        self.path, self.schema, self.least_chunk = source.path(), file.schema, batch.nbytes
        self._first = batch.take(list(range(min(len(batch), corpus.SAMPLED_ROWS))))
        self.sample = Rows(self.path, 0, len(self._first), self._first.nbytes)

    def _limits(self, source: Any) -> Limits:
        return Limits(source.path(), source.size(), self.options, "stream")

    def _read_sample(self, name: str) -> Any:
        return corpus.native_rows([self._first], [name])

    def open(
        self, file: int, begin: int, end: int, skip: int, names: list[str], fetcher: Any
    ) -> corpus.Run:
        source = self.sources[file]
        reader = files.Reader(source, fetcher and fetcher.start([(begin, end)], 1))
        return corpus.Run(reader, self._chunks(reader, skip, names))

    def _chunks(
        self, reader: files.Reader, skip: int, names: list[str]
    ) -> Iterator[tuple[Rows, bool]]:
        path, file = reader.source.path(), IpcFile(reader)
        schemas.check_agreement(self.schema, self.path, file.schema, path, names)
        batches: list[Any] = []
        first, count, weight = skip, 0, 0

        def chunk() -> Rows:
            return Rows(path, first, count, weight, corpus.native_rows(batches, names))

        for batch in filter(len, file.batches(self._limits(reader.source))):
            if (skip := skip - len(batch)) >= 0:
                continue
            batches.append(batch)
            count, weight = count + len(batch), weight + batch.nbytes
            if weight >= corpus.CHUNK_BYTES:
                yield chunk(), False
                batches, first, count, weight = [], first + count, 0, 0
        yield chunk(), True
