"""Shuffled streams beside their peers, from an nginx that adds 50 ms to every request.

The photos become random crops of 224, flipped. Of the documents only the label is made into a
batch, so that the figures are those of reading and parsing.
"""

import itertools
import json
import os
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ.update(
    NO_GCE_CHECK="true",
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    OMP_NUM_THREADS="1",
)

import numpy as np

import documents
import harness
import infeed
import servers
import shards
from harness import BATCH, median, print_ratio

RATE, PER_CPU = "rows/s", "rows/CPU-s"
FILES, DOCUMENTS = 8, 28_000  # Of each.


def timed(batches, seconds=12):
    """After the first batches, and with the CPU time of any programs that it runs."""

    def cpu():
        return harness.cpu_seconds() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    batches = iter(batches)
    for _ in range(20):
        next(batches)
    start, busy, rows = time.perf_counter(), cpu(), 0
    while time.perf_counter() - start < seconds:
        rows += len(next(batches))
    return {RATE: rows / (time.perf_counter() - start), PER_CPU: rows / (cpu() - busy)}


def endless(make_pass):
    return itertools.chain.from_iterable(map(make_pass, itertools.count()))


def in_batches(labels):
    labels = iter(labels)
    while batch := list(itertools.islice(labels, BATCH)):
        yield np.array(batch)


def infeed_photos(source):
    fields = (infeed.Image("image", harness.CROP_AND_FLIP), infeed.Label())
    loader = infeed.Loader(infeed.stream(source), fields, batch_size=96, shuffle=True)
    return timed(labels for _, labels in loader)


def infeed_labels(source):
    return timed(infeed.Loader(infeed.stream(source), infeed.Label(), batch_size=960, shuffle=True))


def webdataset_photos(source):
    import torch
    import torchvision
    import webdataset
    from torchvision.transforms import v2

    augment = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()])

    def decode(sample):
        content = torch.frombuffer(bytearray(sample["image"]), dtype=torch.uint8)
        return augment(torchvision.io.decode_image(content, "RGB")), int(sample["label"])

    data = webdataset.WebDataset(source, resampled=True, shardshuffle=False).shuffle(1000)
    return timed(labels for _, labels in data.map(decode).batched(BATCH))


def datasets_labels(urls, by_arrow):
    import datasets

    datasets.config.HF_HUB_OFFLINE = False  # It would refuse any URL. These are on loopback.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    data = datasets.load_dataset("json", data_files=urls, streaming=True, split="train")
    data = data.select_columns("label").shuffle(seed=0, buffer_size=10_000)
    data = data.with_format("arrow") if by_arrow else data
    return timed(endless(lambda _: (batch["label"] for batch in data.iter(BATCH))))


def mosaic_labels(folder):
    import streaming

    data = streaming.StreamingDataset(local=folder, shuffle=True, batch_size=BATCH)
    return timed(endless(lambda _: in_batches(row["label"] for row in data)))


def grain_labels(paths):
    import grain
    from tensorflow.core.example.example_pb2 import Example

    def label_of(record):
        return Example.FromString(record).features.feature["label"].int64_list.value[0]

    data = grain.MapDataset.source(grain.sources.ArrayRecordDataSource(paths)).shuffle(0).repeat()
    unthreaded = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)  # Threads slow it.
    return timed(data.map(label_of).batch(BATCH).to_iter_dataset(unthreaded))


def write_documents(folder):
    import streaming
    from array_record.python.array_record_module import ArrayRecordWriter
    from tensorflow.core.example.example_pb2 import Example

    columns = {"text": "str", "id": "str", "label": "int"}
    with streaming.MDSWriter(out=str(folder / "mds"), columns=columns) as mds:
        for file in range(FILES):
            path = documents.write_json_lines(folder / f"{file}.jsonl", DOCUMENTS, file)
            writer = ArrayRecordWriter(str(folder / f"{file}.array_record"), "group_size:1")
            for row in map(json.loads, path.read_text().splitlines()):
                mds.write(row)
                features = {"text": {"bytes_list": {"value": [row["text"].encode()]}}}
                features["label"] = {"int64_list": {"value": [row["label"]]}}
                writer.write(Example(features={"feature": features}).SerializeToString())
            writer.close()
    os.sync()


def race_photos(arguments):
    with harness.photo_folder(arguments) as folder:
        harness.in_fresh_process(partial(shards.write_shards, folder))
        name = f"{folder.name}-{{0..{shards.SHARDS - 1}}}.tar"
        with servers.nginx("access_log off;" + servers.delayed(folder.parent)) as server:
            contenders = {
                "infeed, local": partial(infeed_photos, f"{folder.parent}/{name}"),
                "infeed": partial(infeed_photos, f"{server.url}/{name}"),
                "WebDataset": partial(webdataset_photos, f"{server.url}/{name}"),
            }
            harness.print_table(results := harness.race(contenders, arguments.rounds))
    ours = partial(median, results, "infeed")
    print_ratio("tar, remote over local", ours(RATE) / median(results, "infeed, local", RATE))
    print_ratio(
        "a CPU-second, over WebDataset", ours(PER_CPU) / median(results, "WebDataset", PER_CPU)
    )


def race_documents(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        harness.in_fresh_process(partial(write_documents, folder := Path(scratch)))
        with servers.nginx("access_log off;" + servers.delayed(folder)) as server:
            urls = [f"{server.url}/{file}.jsonl" for file in range(FILES)]
            # Mosaic and Grain read nothing from a web server, so these two are local.
            mds, records = str(folder / "mds"), sorted(map(str, folder.glob("*.array_record")))
            contenders = {
                "JSON Lines, infeed": partial(infeed_labels, urls),
                "JSON Lines, datasets": partial(datasets_labels, urls, False),
                "JSON Lines, datasets as Arrow": partial(datasets_labels, urls, True),
                "MDS, infeed": partial(infeed_labels, mds),
                "MDS, Mosaic": partial(mosaic_labels, mds),
                "ArrayRecord, infeed": partial(infeed_labels, records),
                "ArrayRecord, Grain": partial(grain_labels, records),
            }
            harness.print_table(results := harness.race(contenders, arguments.rounds))
    for name in contenders:
        kind, _, peer = name.partition(", ")
        if peer != "infeed":
            ratio = median(results, f"{kind}, infeed", PER_CPU) / median(results, name, PER_CPU)
            print_ratio(f"{kind}, a CPU-second, over {peer}", ratio)


def main():
    parts = {"photos": race_photos, "documents": race_documents}
    arguments = harness.parse_arguments(__doc__, parts, files=12_000)
    harness.describe_machine("webdataset", "datasets", "mosaicml-streaming", "grain")
    for part in arguments.only:
        parts[part](arguments)


if __name__ == "__main__":
    main()
