"""Where the native libraries are installed. `pobi run` imports this, so it imports little itself."""

import os
from pathlib import Path

import pobi
from pobi.errors import PobiError

_FOLDER_NAME = "toolkit_home"


def home() -> Path:
    """The toolkit-shaped folder, with `bin`, `include` and `lib64`. POBI_HOME overrides it."""
    if override := os.environ.get("POBI_HOME"):
        return Path(override).absolute()
    for package_folder in pobi.__path__:
        if (folder := Path(package_folder, _FOLDER_NAME)).is_dir():
            return folder

    # Python files that are imported from a checkout use the libraries built into the environment.
    import sysconfig

    return Path(sysconfig.get_path("platlib"), "pobi", _FOLDER_NAME)


def library(name: str) -> Path:
    """The path of one of pobi's native libraries, which must exist."""
    path = home() / "lib64" / name
    if not path.is_file():
        remedy = "correct or unset POBI_HOME" if os.environ.get("POBI_HOME") else "install pobi again"
        raise PobiError(f"{path} is missing; {remedy}")
    return path
