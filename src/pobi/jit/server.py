"""Answers requests: does the task, caches the result, and turns any failure into a short message."""

from pathlib import Path
from typing import TYPE_CHECKING

from pobi.errors import InvalidImageError, InvalidPtxError, NoPtxError, PobiError, UnsupportedError
from pobi.jit import cache, history
from pobi.jit.identity import Identity
from pobi.jit.protocol import Request, Result, Status, Task, encode_reply

if TYPE_CHECKING:
    from pobi.jit.tasks import OpenModule

_STATUSES = {
    InvalidPtxError: Status.INVALID_PTX,
    UnsupportedError: Status.UNSUPPORTED,
    InvalidImageError: Status.INVALID_IMAGE,
    NoPtxError: Status.NO_PTX,
}
_LONE_TASKS = (Task.LINK_INPUT, Task.LINK, Task.SOURCE, Task.STORE, Task.SURVEY, Task.GLOO_BRIDGE)
# Past either limit the least recently used modules are closed. Their clients can send them again.
_MAX_OPEN_MODULES = 64
_MAX_OPEN_TEXT = 256 << 20
_MAX_DETAIL = 300


class Server:
    def __init__(self, cache_root: Path | None) -> None:
        self._identity = Identity()
        self._cache = cache.Writer(cache_root) if cache_root else None
        self._modules: dict[tuple[bytes, int, bool], OpenModule] = {}

    def answer(self, request: Request) -> bytes:
        try:
            result = self._perform(request)
            # Before the reply, so that the entry is there even if the program exits at once.
            if result and result.lasting and self._cache and self._may_cache(request):
                self._cache.store(request.key, result.payload)
                history.note(self._cache.root, request.job)
        except PobiError as error:
            return _refusal(_status(error), _describe_refusal(error, request))
        except Exception as error:
            return _refusal(Status.COMPILER_UNAVAILABLE, _describe_accident(error, request))
        return encode_reply(Status.DONE, result.payload) if result else encode_reply(Status.SEND_CODE)

    def _may_cache(self, request: Request) -> bool:
        """A key names a compiler version, so only that compiler may fill it."""
        is_ours = request.job.task is Task.IDENTIFY or request.compiler == self._identity.version
        return is_ours and self._identity.is_current()

    def _perform(self, request: Request) -> Result | None:
        """Nothing means that the request must come again with its code."""
        if request.job.task is Task.IDENTIFY:
            return Result(self._identity.encode())
        if request.job.task in _LONE_TASKS:
            return _perform_alone(request) if request.code else None
        module = self._open(request)
        return Result(module.perform(request.job)) if module else None

    def _open(self, request: Request) -> "OpenModule | None":
        # The compiler is imported on demand: after a reinstall, the version may be all that is asked for.
        from pobi.jit.tasks import OpenModule

        key = request.job.module, request.job.capability, request.job.lifts_sass
        module = self._modules.pop(key, None)
        if module is None:
            if not request.code:
                return None
            module = OpenModule(request.code, request.origin, request.job.capability, request.job.lifts_sass)
            self._close_old_modules()
        self._modules[key] = module
        return module

    def _close_old_modules(self) -> None:
        while (
            len(self._modules) >= _MAX_OPEN_MODULES
            or sum(module.size for module in self._modules.values()) > _MAX_OPEN_TEXT
        ):
            del self._modules[next(iter(self._modules))]


def _perform_alone(request: Request) -> Result:
    """The tasks that keep no module open."""
    if request.job.task is Task.STORE:
        return Result(bytes(request.code))
    if request.job.task is Task.SURVEY:
        from pobi.devices.survey import answer_survey

        return answer_survey(request.code)
    if request.job.task is Task.GLOO_BRIDGE:
        from pobi.jit.gloo import answer_bridge_request

        return answer_bridge_request(request.code)
    if request.job.task is Task.SOURCE:
        from pobi.toolkit.nvrtc import answer_request

        return answer_request(request.code)

    from pobi.jit import link

    if request.job.task is Task.LINK_INPUT:
        return Result(link.read_input(request.code, request.origin, request.job.capability))
    return Result(link.link(request.code))


def _status(error: PobiError) -> Status:
    matches = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(matches, Status.COMPILER_UNAVAILABLE)


def _refusal(status: Status, message: str) -> bytes:
    return encode_reply(status, message.encode(errors="surrogateescape"))


def _describe_refusal(error: PobiError, request: Request) -> str:
    """The front end names the kernel where there is one, but does not know where the module came from."""
    is_named = request.job.kernel or request.job.task is Task.LINK
    if isinstance(error, InvalidPtxError | UnsupportedError) and not is_named:
        return f"{request.origin}: {error}"
    return str(error)


def _describe_accident(error: Exception, request: Request) -> str:
    kernel = request.job.kernel
    activity = f"compiling kernel {kernel}" if kernel else f"reading {request.origin}"
    if isinstance(error, MemoryError):
        return f"the compiler ran out of memory while {activity}."
    first_line = str(error).strip().partition("\n")[0][:_MAX_DETAIL]
    if isinstance(error, ImportError):
        return f"the compiler is not fully installed ({first_line}). Reinstall pobi."
    detail = ": ".join(filter(None, [type(error).__name__, first_line]))
    return f"internal error while {activity} ({detail}, at {_last_place(error)}). This is a bug in pobi."


def _last_place(error: Exception) -> str:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{Path(frame.filename).name}:{frame.lineno}"
