"""A progress bar on standard error, where that is a terminal."""

import contextlib
import sys
from collections.abc import Iterator

from pobi.binaries.processes import Progress


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda *_: None
        return

    from rich import console, progress

    display = progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            for earlier in tasks.values():
                display.update(earlier, visible=False)
            tasks[stage] = display.add_task(stage, total=total)
        display.update(tasks[stage], completed=done, description=stage if total else f"{stage}: {done}")

    with display:
        yield show
