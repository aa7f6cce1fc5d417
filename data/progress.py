"""Progress bars."""

import logging
import sys
from typing import Any

from tqdm import tqdm


def progress(title: str, unit: str, log: logging.Logger, **settings: Any) -> Any:
    """Shown only if `log` is. By default it appears once the work has taken a few seconds."""
    settings = {"delay": 3, "mininterval": 0.2 if sys.stderr.isatty() else 30} | settings
    return tqdm(desc=title, unit=unit, disable=not log.isEnabledFor(logging.INFO), **settings)
