"""The CUDA kernels on pobi's first OpenCL device, which is a GPU where there is one."""

from benchmarks.peers import pobi

# The kernels take microseconds on a GPU, so one launch would measure little but the wait for it.
_QUEUED_LAUNCHES = 200


class Runner(pobi.Runner):
    device = "opencl:0"
    _has_run = False

    def run(self) -> float:
        """The first result is checked, so that run is of one launch."""
        launches = _QUEUED_LAUNCHES if self._has_run else 1
        self._has_run = True
        return self._time(launches)
