"""The generators that Python and NumPy share among all threads."""

import random
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

_Result = TypeVar("_Result")


def call_aside(call: Callable[[], _Result]) -> tuple[_Result, bool]:
    """Leaves those generators as they were, and also gives whether the call drew from them."""
    pythons = random.getstate()
    numpys: Any = np.random.get_state()
    try:
        result = call()
    finally:
        now: Any = np.random.get_state()
        has_drawn = random.getstate() != pythons or not all(map(np.array_equal, now, numpys))
        if has_drawn:
            random.setstate(pythons)
            np.random.set_state(numpys)
    return result, has_drawn
