"""What the driver of a pod uses, while four hosts work through a small data set and a large one."""

import logging
import os
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import harness
import infeed
import servers
from infeed._launch.exits import counter

SECONDS = 10


def run(address, records):
    def train(path, started):

        logging.getLogger("infeed").setLevel(logging.ERROR)
        steps = infeed.Loader(
            infeed.open(path), infeed.Label("text"), batch_size=1024, shuffle=True
        ).repeat()
        started.touch()
        for _ in range(100 * (SECONDS + 3)):
            next(steps), time.sleep(0.01)

    def watch(started):
        while not started.exists():
            time.sleep(0.1)
        before = time.process_time()
        time.sleep(SECONDS)
        figures["‰ of a core"] = 1000 * (time.process_time() - before) / SECONDS

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        path, started = Path(folder, "labels.txt"), Path(folder, "started")
        with path.open("w") as file:
            file.writelines("7\n" * 1000 for _ in range(records // 1000))
        threading.Thread(target=watch, args=(started,), daemon=True).start()
        infeed.pod.run(train, args=(path, started), address=address, hosts=4, code=folder)
    return figures | {"peak MiB": counter(f"/proc/{os.getpid()}/status", "VmHWM") / 1024}


def main():
    servers.prepare_for_ray()
    harness.describe_machine("ray")
    with servers.ray_cluster() as cluster:
        for _ in range(4):
            cluster.add_node()
        sizes = {
            f"{count:,} records": partial(run, cluster.address, count) for count in (10**5, 10**7)
        }
        harness.print_table(harness.race(sizes, 1))


if __name__ == "__main__":
    main()
