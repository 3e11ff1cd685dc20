"""infeed: with its cache, with a small one, with none, or streamed."""

import logging
import sys

import infeed
import measure
from infeed import transforms as T


def open_loader(work):
    logging.getLogger("infeed").setLevel(logging.ERROR)
    steps = [T.RandomResizedCrop(measure.SIDE, work.scale, work.ratio), T.RandomHorizontalFlip()]
    options = {"batch_size": measure.BATCH, "shuffle": True}
    if work.mode == "streamed":
        data, columns = infeed.stream(f"{work.prepared}/*.tar"), ("jpg", "cls")
        options["steps_per_epoch"] = sum(1 for _ in work.folder.glob("*/*")) // measure.BATCH
    else:
        data, columns = infeed.open(work.folder), ("image", "label")
        options["stage"] = work.mode == "staged"
    if work.mode == "small":
        options["stage"] = int(1.05 * sum(path.stat().st_size for path in work.folder.glob("*/*")))
    fields = (infeed.Image(columns[0], steps), infeed.Label(columns[1]))
    loader = infeed.Loader(data, fields, **options)
    return lambda: (images for images, _ in loader)


measure.main(open_loader, measure.Work.write_shards if "streamed" in sys.argv else None)
