"""The `infeed` command, with what only Python can do: Parquet, tokenizers, pods and more."""

import importlib
import os
import signal
import sys
from typing import Any

import infeed
from infeed import _native
from infeed._fields import tokenizers
from infeed._loading import callback_threads

_opened: list[Any] = []  # They hold the files that native code reads.


def _read_columnar(paths: list[str], format: str | None, streamed: bool) -> Any:
    _opened.append((infeed.stream if streamed else infeed.open)(paths, format=format))
    return _opened[-1]._native


def _load_tokenizer(name: str, lowercase: bool | None) -> Any:
    return tokenizers.describe(name, lowercase, None).load()


def _make_chat(column: str, tokenizer: str) -> Any:
    return infeed.Chat(column, tokenizer, 2)._to_native([])


def _find_frameworks(has_tpu: bool) -> tuple[dict[str, str], list[str]]:
    from infeed._check import versions

    return versions.examine(has_tpu)


_COMMANDS = {
    "pod": "infeed.pod._command",
    "report": "infeed._runs.report.command",
    "selftest": "infeed._selftest.command",
}


def main() -> int:
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
    callback_threads.start()
    result = _native.run_command(
        arguments, _read_columnar, _load_tokenizer, _make_chat, _find_frameworks
    )
    if isinstance(result, int):
        return result
    signal.signal(signal.SIGINT, on_interrupt)
    return int(importlib.import_module(_COMMANDS[result]).main(sys.argv[2:]))


if __name__ == "__main__":
    sys.exit(main())
