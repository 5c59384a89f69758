"""Two small kernels that use what drivers most often get wrong, run as any program would run them."""

from collections.abc import Mapping

from pobi.devices import child
from pobi.devices.listing import Device
from pobi.errors import PobiError

_TIME_LIMIT = 300
_BLOCKS, _THREADS, _WARP = 3, 64, 32
_LEAVERS_FROM = 48
_BIAS, _STEP = 7, 5
_LAUNCH_FAILED = 719
_OTHER_SETTINGS = ("CUDA_VISIBLE_DEVICES", "POBI_SANITIZE", "POBI_CAPABILITY")

_PTX = f"""
.version 7.0
.target sm_70
.address_size 64
.global .align 4 .u32 bias = {_BIAS};
.global .align 8 .u64 bias_address = generic(bias);
.const .align 4 .u32 step = {_STEP};

.visible .entry exercise(.param .u64 numbers, .param .u64 results, .param .u64 total) {{
  .shared .align 4 .u32 tile[{_THREADS}];
  .reg .pred p;
  .reg .b32 thread, index, number, a, b, c;
  .reg .f32 x, y;
  .reg .b64 address, out;
  mov.u32 thread, %tid.x;
  mov.u32 index, %ctaid.x;
  mad.lo.u32 index, index, {_THREADS}, thread;
  ld.param.u64 address, [numbers];
  mad.wide.u32 address, index, 4, address;
  ld.u32 number, [address];
  ld.param.u64 out, [results];
  mad.wide.u32 out, index, 20, out;

  ld.global.u64 address, [bias_address];
  ld.u32 a, [address];
  ld.const.u32 b, [step];
  mad.lo.u32 a, number, b, a;
  st.u32 [out], a;

  cvt.rn.f32.u32 x, number;
  div.rn.f32 y, x, 0f40400000;
  sqrt.rn.f32 y, y;
  st.f32 [out + 4], y;

  shfl.sync.bfly.b32 a, number, 17, 31, 0xffffffff;
  st.u32 [out + 8], a;

  and.b32 a, thread, 1;
  setp.eq.u32 p, a, 0;
  @p bra rejoin;
  setp.lt.s32 p, number, 0;
  vote.sync.ballot.b32 a, p, 0xaaaaaaaa;
  st.u32 [out + 12], a;
rejoin:
  ld.param.u64 address, [total];
  red.add.u32 [address], number;

  setp.ge.u32 p, thread, {_LEAVERS_FROM};
  @p exit;
  mov.u32 a, tile;
  mad.lo.u32 b, thread, 4, a;
  st.shared.u32 [b], number;
  bar.sync 0;
  sub.u32 c, {_LEAVERS_FROM - 1}, thread;
  mad.lo.u32 b, c, 4, a;
  ld.shared.u32 a, [b];
  bar.sync 0;
  st.shared.u32 [b], 0;
  bar.sync 0;
  st.u32 [out + 16], a;
  ret;
}}

.visible .entry fault() {{
  trap;
}}
"""


def run(device: Device, environment: Mapping[str, str]) -> str:
    """Why the device failed, or nothing if it passed."""
    settings = {name: value for name, value in environment.items() if name not in _OTHER_SETTINGS}
    try:
        child.ask(__name__, environment={**settings, "POBI_DEVICE": device.identifier}, seconds=_TIME_LIMIT)
    except child.ChildError as error:
        return str(error)
    return ""


def main() -> None:
    child.answer(_test)


def _test() -> bytes:
    # Only the process under test needs these, and they are slow to import.
    import numpy as np

    from pobi.python_api import CudaError, load_ptx

    module = load_ptx(_PTX)
    numbers = np.arange(1, _BLOCKS * _THREADS + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    results, total = np.zeros((len(numbers), 5), np.uint32), np.zeros(1, np.uint32)
    module.kernel("exercise").launch(numbers, results, total, grid=_BLOCKS, block=_THREADS)

    index = np.arange(len(numbers))
    thread, lane = index % _THREADS, index % _WARP
    is_odd = lane % 2
    ballots = (((numbers >> 31) * is_odd) << lane).reshape(-1, _WARP).sum(axis=1).repeat(_WARP)
    mirrored = numbers[index - thread + (_LEAVERS_FROM - 1 - thread) % _LEAVERS_FROM]
    expected = {
        "a pointer kept in device memory": numbers * np.uint32(_STEP) + np.uint32(_BIAS),
        "division and square root": np.sqrt(numbers.astype(np.float32) / np.float32(3)).view(np.uint32),
        "a shuffle": numbers[index ^ 17],
        "a ballot among some lanes": ballots * is_odd,
        "barriers that some threads skip": mirrored * (thread < _LEAVERS_FROM),
    }
    for column, (subject, values) in enumerate(expected.items()):
        if not np.array_equal(results[:, column], values):
            raise PobiError(f"it gave a wrong result for {subject}")
    if total[0] != numbers.sum(dtype=np.uint32):
        raise PobiError("it gave a wrong result for atomic addition")

    try:
        module.kernel("fault").launch(grid=1, block=1)
    except CudaError as error:
        if error.code != _LAUNCH_FAILED:
            raise
        return b""
    raise PobiError("it did not report a kernel's fault")
