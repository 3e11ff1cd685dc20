"""Where the library's messages go."""

import inspect
import logging
import os
import warnings

logger = logging.getLogger("infeed")

_INFO, _SLOW = 0, 1  # As in include/infeed/log.h.
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def warn(message: str) -> None:
    """Warns at the user's line that batches may not be what the program meant."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def emit(level: int, message: str) -> None:
    if level == _INFO:
        logger.info("%s", message)
    elif level == _SLOW:
        logger.warning("%s", message)
    else:
        warn(message)
