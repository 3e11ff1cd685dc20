"""Has native workers and Python threads pass calls, results and failures to each other."""

import gc
import importlib.util
import sys
from concurrent.futures import ThreadPoolExecutor

spec = importlib.util.spec_from_file_location("infeed._native", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])

import numpy as np

import infeed


class Records:
    def __len__(self):
        return 64

    def __getitem__(self, number):
        if number == 61:
            raise KeyError(number)
        return {"image": np.full((4, 4, 3), number, np.uint8), "number": number}


def use_loaders(threads):
    invert = infeed.transforms.Lambda(lambda pixels, _: ~pixels)
    fields = infeed.Image("image", [invert]), infeed.Apply(lambda one, _: one["number"], "number")
    for last in range(8):
        data = infeed.open(Records(), parallel=last % 2 == 0)
        loader = infeed.Loader(data, fields, batch_size=8, threads=threads)
        for step in range(last + 1):
            try:
                images, numbers = loader.batch(step)
            except KeyError:
                assert step == 7
            else:
                assert (255 - images[:, 0, 0, 0]).tolist() == numbers.tolist()
                assert numbers.tolist() == list(range(8 * step, 8 * step + 8))
        if last % 3 == 0:  # The others are dropped while they read ahead.
            loader.close()
        gc.collect()


with ThreadPoolExecutor() as pool:
    list(pool.map(use_loaders, [1, 3, 4]))
