"""Streams at the size of a pod's corpus: starting, resuming, memory, and what is fetched.

The 10 TB are 100,000 names for one file of 100 MB, on an nginx that adds 50 ms to every request
and answers as S3 does. SeaweedFS, a real S3 server, holds 3 GB.
"""

import bisect
import collections
import http.server
import itertools
import json
import os
import resource
import tempfile
import threading
import time
import warnings
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

os.environ.update(AWS_EC2_METADATA_DISABLED="true", HF_HUB_OFFLINE="1")

import pyarrow.json
import pyarrow.parquet

import documents
import harness
import infeed
import servers

FILES, DOCUMENTS, BATCH, RANKS = 100_000, 28_000, 1536, 8
KINDS = ("jsonl", "jsonl.zst", "parquet")
TOKENIZER = "google-bert/bert-base-uncased"

warnings.simplefilter("ignore")  # Texts are cut, and states are partial.


class Listing(http.server.BaseHTTPRequestHandler):
    """S3's ListObjectsV2, of the names that nginx serves."""

    def do_GET(self):
        query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        kind = query["prefix"].partition("/")[0]
        keys, status = self.server.keys[kind], (self.server.folder / f"one.{kind}").stat()
        start = bisect.bisect(keys, query.get("continuation-token", query.get("start-after", "")))
        page, more = keys[start : start + 1000], start + 1000 < len(keys)
        tag = f'"{int(status.st_mtime):x}-{status.st_size:x}"'
        facts = f"<Size>{status.st_size}</Size><ETag>{tag}</ETag>"
        body = "".join(f"<Contents><Key>{key}</Key>{facts}</Contents>" for key in page)
        body += f"<IsTruncated>{str(more).lower()}</IsTruncated>"
        body += f"<NextContinuationToken>{page[-1]}</NextContinuationToken>" if more else ""
        time.sleep(0.05)
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(f"<ListBucketResult>{body}</ListBucketResult>".encode())


def write_files(folder):
    plain = documents.write_json_lines(folder / "one.jsonl", DOCUMENTS)
    (folder / "one.jsonl.zst").write_bytes(pyarrow.compress(plain.read_bytes() * 3, "zstd"))
    table = pyarrow.concat_tables([pyarrow.json.read_json(plain)] * 2)
    pyarrow.parquet.write_table(table, folder / "one.parquet", 2000)


def loader_of(data, **options):
    fields = {"label": infeed.Label(), **infeed.Text("text", TOKENIZER, 16)}
    return infeed.Loader(data, fields, global_batch_size=BATCH, shuffle=True, **options)


def run(loader, steps):
    collections.deque(itertools.islice(loader, steps), 0)


def start(source):
    before = time.perf_counter()
    data = infeed.stream(source)
    listed = time.perf_counter()
    run(loader_of(data), 1)
    return {
        "stream() ms": 1e3 * (listed - before),
        "first batch ms": 1e3 * (time.perf_counter() - listed),
    }


def resume(source, step):
    """From eight ranks' states. Far steps are reached by an estimate, and then made exact."""
    data, states = infeed.stream(source), []
    for rank in range(RANKS):
        with loader_of(data, rank=rank, world_size=RANKS) as loader:
            loader.load_state_dict(loader.state_dict(step - 100), missing="estimate")
            run(loader, 100)
            states.append(loader.state_dict())
    figures = {"state bytes": max(len(json.dumps(state)) for state in states)}
    for title, ranks in {"all lanes ms": 1, "a quarter ms": 4}.items():
        before = time.perf_counter()
        with loader_of(data, rank=0, world_size=ranks) as loader:
            loader.load_state_dict(states)
            run(loader, 1)
            figures[title] = 1e3 * (time.perf_counter() - before)
    return figures


def memory(source):
    peaks, loader = {}, loader_of(infeed.stream(source))
    for title, steps in {"MiB at 1.6 GB": 300, "MiB at 16 GB": 2700}.items():
        run(loader, steps)
        peaks[title] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return peaks


def read_on_ranks(source, steps):
    data = infeed.stream(source)
    for rank in range(RANKS):
        with loader_of(data, rank=rank, world_size=RANKS) as loader:
            run(loader, steps)


def measure(sources, rounds):
    harness.print_table(harness.race({k: partial(start, s) for k, s in sources.items()}, rounds))
    steps = itertools.product(sources.items(), (100, 10**7))
    harness.print_table(
        harness.race({f"{k}, step {n:,}": partial(resume, s, n) for (k, s), n in steps}, 1)
    )
    harness.print_table(harness.race({k: partial(memory, s) for k, s in sources.items()}, 1))


def simulated(folder, rounds):
    lister = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Listing, False)
    lister.request_queue_size, lister.folder = 256, folder
    lister.keys = {kind: [f"{kind}/part-{n:06}.{kind}" for n in range(FILES)] for kind in KINDS}
    lister.server_bind(), lister.server_activate()
    threading.Thread(target=lister.serve_forever, daemon=True).start()
    directives = rf"""
        location ~ ^/data/?$ {{ proxy_pass http://127.0.0.1:{lister.server_port}; }}
        location ~ ^/data/([^/]+)/ {{ echo_sleep 0.05; echo_exec /late/one.$1; }}
        location /late/ {{ internal; alias {folder}/; }}
    """
    with servers.nginx(directives) as server:
        os.environ.update(servers.SEAWEED, AWS_ENDPOINT_URL=server.url)
        sources = {kind: f"s3://data/{kind}/*.{kind}" for kind in KINDS}
        measure(sources, rounds)
        for kind, source in sources.items():
            server.requests()
            harness.in_fresh_process(partial(read_on_ranks, source, steps := 3000))
            sizes = [one["bytes"] for one in server.requests() if one["range"]]
            copies = {"jsonl": 1, "jsonl.zst": 3, "parquet": 2}[kind]
            used = steps * BATCH * (folder / f"one.{kind}").stat().st_size / (copies * DOCUMENTS)
            harness.print_ratio(
                f"{kind}, bytes fetched by {RANKS} ranks over those used", sum(sizes) / used
            )
            harness.print_ratio(f"{kind}, MiB a request", sum(sizes) / len(sizes) / 2**20)


def real(folder, rounds):
    (store := folder / "store").mkdir()
    with servers.seaweed(store) as client:
        for number in range(30):
            client.upload_file(str(folder / "one.jsonl"), "data", f"web/{number}.jsonl")
        os.environ.update(servers.SEAWEED)
        measure({"jsonl, SeaweedFS": "s3://data/web/*.jsonl"}, rounds)


def main():
    arguments = harness.parse_arguments(__doc__, ("simulated", "real"))
    harness.describe_machine("pyarrow")
    with tempfile.TemporaryDirectory() as scratch:
        write_files(folder := Path(scratch))
        for part in arguments.only:
            {"simulated": simulated, "real": real}[part](folder, arguments.rounds)


if __name__ == "__main__":
    main()
