"""torch's DataLoader: on Pillow images, on decode_jpeg's tensors, or from WebDataset's shards."""

import sys
from functools import partial

import torch
import webdataset
from torchvision import datasets, io
from torchvision.transforms import v2

import measure


def decode(content):
    return io.decode_jpeg(torch.frombuffer(bytearray(content), dtype=torch.uint8), mode="RGB")


def open_loader(work):
    torch.set_num_threads(1)
    crop = v2.RandomResizedCrop(measure.SIDE, work.scale, work.ratio)
    augment = v2.Compose([crop, v2.RandomHorizontalFlip(), v2.PILToTensor()])
    if work.mode == "webdataset":
        shards = sorted(map(str, work.prepared.iterdir()))
        data = webdataset.WebDataset(shards, shardshuffle=len(shards), empty_check=False)
        data = (
            data.shuffle(1000).to_tuple("jpg", "cls").map_tuple(lambda b: augment(decode(b)), int)
        )
        order = {}
    else:
        opener = {"loader": partial(io.decode_image, mode="RGB")} if work.mode == "tensors" else {}
        data, order = datasets.ImageFolder(work.folder, augment, **opener), {"shuffle": True}
    loader = torch.utils.data.DataLoader(
        data, measure.BATCH, num_workers=work.workers, persistent_workers=True, **order
    )
    return lambda: (images for images, _ in loader)


measure.main(open_loader, measure.Work.write_shards if "webdataset" in sys.argv else None)
