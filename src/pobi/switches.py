"""Settings in the environment that are on or off."""

import os
from collections.abc import Mapping

from pobi.errors import PobiError

# `--lift-sass` sets it, so that the choice reaches every process that the command starts.
LIFT_SASS = "POBI_LIFT_SASS"


def is_switched_on(name: str, environment: Mapping[str, str] = os.environ) -> bool:
    setting = environment.get(name, "")
    if setting not in ("", "0", "1"):
        raise PobiError(f"{name} is {setting!r}. Set it to 1 or 0.")
    return setting == "1"
