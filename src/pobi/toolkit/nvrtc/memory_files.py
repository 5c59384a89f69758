"""Shows clang files that exist only in this process's memory, so that nothing is left if it is killed."""

import json
import os
import resource

from pobi.errors import PobiError

# Where the files seem to be. It is deep, so that a name that starts with "../" stays inside it.
FOLDER = "/pobi-memory/1/2/3/4/5/6/7"


class MemoryFiles:
    def __init__(self) -> None:
        self._descriptors: list[int] = []
        self._real_paths: dict[str, str] = {}
        self._real_folder = os.path.join(os.path.realpath("/proc/self"), "fd", "")
        # Each file takes a descriptor, and programs bring thousands of headers.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())

    def create(self, contents: bytes = b"") -> str:
        """A real path, which a child process can open."""
        try:
            self._descriptors.append(os.memfd_create("pobi-source"))
            with open(self._descriptors[-1], "wb", closefd=False) as file:
                file.write(contents)
            return f"{self._real_folder}{self._descriptors[-1]}"
        except OSError as error:
            raise PobiError(f"cannot hold the source in memory: {error.strerror}.") from None

    def show(self, name: str, contents: bytes) -> str:
        """Make a file seem to be in FOLDER, or at `name` if that is absolute. Of two, the first counts."""
        path = os.path.normpath(os.path.join(FOLDER, name))
        if path not in self._real_paths:
            self._real_paths[path] = self.create(contents)
        return path

    def holds(self, path: str) -> bool:
        return path.startswith(self._real_folder) or os.path.normpath(path) in self._real_paths

    def clang_arguments(self) -> list[str]:
        files = [
            {"type": "file", "name": name, "external-contents": path}
            for name, path in self._real_paths.items()
        ]
        overlay = json.dumps({"version": 0, "use-external-names": False, "roots": files}, ensure_ascii=False)
        return ["-ivfsoverlay", self.create(overlay.encode(errors="surrogateescape"))]
