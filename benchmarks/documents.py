"""A corpus of JSON Lines like a web crawl's, for the benchmarks of streams."""

import json
import pydoc_data.topics
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def documents(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Of 3.5 kB on average, from the words of Python's manual."""
    rng, words = random.Random(seed), " ".join(pydoc_data.topics.topics.values()).split()
    phrases = [" ".join(words[at : at + 3]) for at in range(len(words) - 3)]
    for number in range(count):
        length = min(int(rng.lognormvariate(4.8, 0.9)) + 1, 5000)
        text = " ".join(rng.choices(phrases, k=length)).replace(". ", ".\n")
        yield {"text": text, "id": f"{rng.getrandbits(128):032x}", "label": number % 7}


def write_json_lines(path: Path, count: int, seed: int = 0) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(one) + "\n" for one in documents(count, seed)))
    return path
