"""Stands in for the driver's `__main__`, so that pickle finds what its script or notebook defined.

A process that a rank spawns runs this module, as multiprocessing would run the script.
"""

import importlib.util
import os
import pickle
import sys
import types
from pathlib import Path
from typing import Any

_CALL_VARIABLE = "INFEED_POD_CALL"


def _load(names: dict[str, Any]) -> Any:
    with open(os.environ[_CALL_VARIABLE], "rb") as file:
        unpickler = pickle.Unpickler(file)
        call = unpickler.load()
    for part in unpickler.memo.copy().values():
        if isinstance(part, type | types.FunctionType) and part.__module__ == "__main__":
            names[part.__qualname__] = part
    return call


def load_call(path: Path) -> Any:
    """Gives the job's function, and becomes this process's `__main__`."""
    os.environ[_CALL_VARIABLE] = str(path)
    main = types.ModuleType("__main__")
    main.__spec__ = importlib.util.find_spec(__name__)
    call = _load(vars(main))
    sys.modules["__main__"] = main
    return call


if __name__ == "__mp_main__":
    _defined: dict[str, Any] = {}
    _load(_defined)
    globals().update(_defined)
