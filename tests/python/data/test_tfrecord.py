import pickle

import numpy as np
import pytest

import infeed
from support import ROOT, Process, records, shared, whole, written

# TensorFlow gets a process of its own, since it and torch bring clashing libraries.
WRITE_AND_READ = """
import pickle
from pathlib import Path
import tensorflow as tf

folder, photos, real = map(Path, sys.argv[1:])
Feature = tf.train.Feature
compressions = {"plain.tfrecord": "", "gzip.tfrecord": "GZIP", "zlib-00000-of-00001": "ZLIB"}
for name, compression in compressions.items():
    with tf.io.TFRecordWriter(str(folder / name), compression) as writer:
        for number, photo in enumerate(records(infeed.open(photos))):
            features = {
                "image": Feature(bytes_list={"value": [photo["image"]]}),
                "label": Feature(int64_list={"value": [photo["label"]]}),
                "boxes": Feature(float_list={"value": [0.5, -1e9, 3][: number % 4]}),
                "signs": Feature(int64_list={"value": [-1, 2**62]}),
                "tags": Feature(bytes_list={"value": [b"a", b""]}),
            }
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
with tf.io.TFRecordWriter(str(folder / "sequences")) as writer:
    lists = {"feature_list": {"steps": {"feature": [{"int64_list": {"value": [1]}}]}}}
    writer.write(tf.train.SequenceExample(feature_lists=lists).SerializeToString())

def read(path):
    for raw in tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else ""):
        features = tf.train.Example.FromString(raw.numpy()).features.feature
        kinds = {name: feature.WhichOneof("kind") for name, feature in features.items()}
        yield {n: list(getattr(features[n], kind).value) for n, kind in kinds.items() if kind}

paths = [folder / "plain.tfrecord", *real.glob("*/*record*")]
results = {path: list(read(path)) for path in paths if "sequence" not in path.name}
(folder / "read").write_bytes(pickle.dumps(results))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small_photos):
    folder = tmp_path_factory.mktemp("tfrecord")
    with Process(
        WRITE_AND_READ, folder, small_photos, ROOT.parent / "shared/data/formats/tfrecord"
    ) as process:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    return folder


def assert_read_alike(path, folder, original=None):
    def lists(record):
        return {
            name: [value] if isinstance(value, bytes | int | float) else list(value)
            for name, value in record.items()
            if value is not None
        }

    expected = pickle.loads((folder / "read").read_bytes())[original or path]
    assert list(map(lists, records(infeed.open(path)))) == expected


@pytest.mark.parametrize("name", ["plain.tfrecord", "gzip.tfrecord", "zlib-00000-of-00001"])
def test_what_tensorflow_writes_reads_as_tensorflow_reads_it(folder, small_photos, name):
    assert_read_alike(folder / name, folder, folder / "plain.tfrecord")
    fields = (infeed.Image(), infeed.Label(), infeed.Array("boxes", pad_to=3))
    images, labels, boxes = whole(folder / name, fields)
    np.testing.assert_equal((images, labels), whole(small_photos, fields[:2]))
    assert boxes[:4].tolist() == [[0, 0, 0], [0.5, 0, 0], [0.5, -1e9, 0], [0.5, -1e9, 3]]


def test_real_files_read_as_tensorflow_reads_them(folder):
    paths = [p for p in shared("formats/tfrecord").glob("*/*record*") if "sequence" not in p.name]
    assert len(paths) == 7
    for path in paths:
        assert_read_alike(path, folder)


def test_a_sequence_example_is_refused_by_name(folder):
    with pytest.raises(infeed.DataError, match=r"sequences: record 0: .*tf.train.SequenceExample"):
        infeed.open(folder / "sequences")


def test_a_flipped_byte_costs_one_record(folder, tmp_path):
    content = bytearray((folder / "plain.tfrecord").read_bytes())
    content[-100] ^= 1
    path = written(tmp_path / "a.tfrecord", content)
    with pytest.raises(infeed.DataError, match=r"a.tfrecord, .*record 95: its checksum"):
        whole(path, infeed.Label())
    with pytest.warns(UserWarning, match="checksum"):
        _, valid = whole(path, (infeed.Label(), infeed.Valid()), on_error="skip")
    assert np.flatnonzero(~valid).tolist() == [95]


def test_a_cut_or_a_damaged_length_is_refused_at_open(folder, tmp_path):
    content = (folder / "plain.tfrecord").read_bytes()
    second = 16 + int.from_bytes(content[:8], "little")
    for end in (second + 1, second + 12, second + 100):
        with pytest.raises(infeed.DataError, match=r"a.tfrecord: .*ends inside record 1"):
            infeed.open(written(tmp_path / "a.tfrecord", content[:end]))
    damaged = content[:second] + b"\xff" * 8 + content[second + 8 :]
    with pytest.raises(infeed.DataError, match=r"record 1 .*checksum"):
        infeed.open(written(tmp_path / "a.tfrecord", damaged))
