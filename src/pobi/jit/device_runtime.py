"""What links get in place of libcudadevrt, NVIDIA's library of the runtime calls that device code makes.

That library is written against calls that only NVIDIA's driver has. pobi offers the part that synchronises a
cooperative launch, which compilers of other languages use because they cannot include cooperative_groups.h.
"""

import re

NAME = "pobi's device runtime"
FUNCTIONS = ("cudaCGGetIntrinsicHandle", "cudaCGSynchronize", "cudaCGSynchronizeGrid")

# In the library's index of symbols, which comes first.
_NVIDIAS_SYMBOL = re.compile(rb"__fatbinwrap_\w{0,40}_cuda_device_runtime_")
_INDEX_SIZE = 4096

# The handle is the address of the launch's workspace, or zero if the launch is not cooperative. The barrier
# is the one in pobi/groups/primitives.h: the top bit of the workspace's second word is its phase, and the
# rest counts the blocks that have arrived.
_SYNCHRONIZE = """
.weak .func (.param .b32 status) NAME(.param .b64 group, .param .b32 flags) {
  .reg .pred is_absent, is_follower, is_last, is_waiting;
  .reg .b32 x, y, z, blocks, before, arrived, now;
  .reg .b64 handle;
  ld.param.u64 handle, [group];
  setp.eq.u64 is_absent, handle, 0;
  @is_absent trap;
  bar.sync 0;
  mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 z, %tid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.ne.u32 is_follower, x, 0;
  @is_follower bra RELEASED;
  mov.u32 x, %nctaid.x; mov.u32 y, %nctaid.y; mov.u32 z, %nctaid.z;
  mul.lo.u32 blocks, x, y; mul.lo.u32 blocks, blocks, z;
  membar.gl;
  atom.add.u32 before, [handle+4], 1;
  and.b32 arrived, before, 0x7fffffff; add.u32 arrived, arrived, 1;
  setp.eq.u32 is_last, arrived, blocks;
  sub.u32 x, 0x80000000, blocks;
  @is_last atom.add.u32 now, [handle+4], x;
WAIT:
  ld.volatile.u32 now, [handle+4];
  xor.b32 now, now, before;
  setp.ge.s32 is_waiting, now, 0;
  @is_waiting bra WAIT;
  membar.gl;
RELEASED:
  bar.sync 0;
  st.param.b32 [status], 0;
  ret;
}
"""

_GET_HANDLE = """
.weak .func (.param .b64 group) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 high, low;
  .reg .b64 handle;
  mov.u32 high, %envreg1; mov.u32 low, %envreg2;
  mov.b64 handle, {low, high};
  st.param.b64 [group], handle;
  ret;
}
"""

_HEAD = ".version 7.0\n.target sm_70\n.address_size 64\n"
PTX = "".join([_HEAD, _GET_HANDLE, *(_SYNCHRONIZE.replace("NAME", name) for name in FUNCTIONS[1:])]).encode()


def is_nvidias_library(archive: memoryview) -> bool:
    return _NVIDIAS_SYMBOL.search(archive[:_INDEX_SIZE]) is not None
