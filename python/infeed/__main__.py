"""The `infeed` command, with what only Python can do: Parquet, tokenizers, pods and more."""

import os
import signal
import sys
from typing import Any

import infeed
from infeed import _native, _servers, _tokenizers

_opened: list[infeed.Dataset] = []  # They hold the files that native code reads.


def _open_parquet(paths: list[str]) -> Any:
    _opened.append(infeed.open(paths, format="parquet"))
    return _opened[-1]._native


def _load_tokenizer(name: str, lowercase: bool | None) -> Any:
    _servers.start()
    return _tokenizers.describe(name, lowercase, None).load()


def _find_frameworks(has_tpu: bool) -> tuple[dict[str, str], list[str]]:
    from infeed import _versions

    return _versions.examine(has_tpu)


def main() -> int:
    if sys.argv[1:2] == ["pod"]:
        from infeed.pod import _command

        return _command.main(sys.argv[2:])
    if sys.argv[1:2] == ["report"]:
        from infeed._report import command

        return command.main(sys.argv[2:])
    if sys.argv[1:2] == ["selftest"]:
        from infeed._selftest import command as selftest

        return selftest.main(sys.argv[2:])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
    return int(_native.run_command(arguments, _open_parquet, _load_tokenizer, _find_frameworks))


if __name__ == "__main__":
    sys.exit(main())
