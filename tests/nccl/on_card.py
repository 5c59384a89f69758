"""Each kind of work that RCCL is given, for a process of its own on the emulated card."""

import numpy as np

from tests.libs.harness import Device
from tests.nccl.harness import make_ranks, nccl


def run(ranks, name, last_arguments, expected, type_name="ncclFloat", dtype=np.float32):
    inputs = [Device(np.array(values, dtype)) for values in ([1, 2], [3, 4])]
    outputs = [Device(np.zeros(2, dtype)) for _ in ranks]
    for rank, source, output, last in zip(ranks, inputs, outputs, last_arguments, strict=True):
        getattr(rank, name)(source, output, 1, type_name, *last)
    assert [output.get().tolist() for output in outputs] == expected, name


def main():
    ranks = make_ranks(2)
    scaled = np.zeros((2, 1), np.int32)
    for rank, made, factor in zip(ranks, scaled, (10, 100), strict=True):
        nccl(
            "RedOpCreatePreMulSum", made, Device(np.float32([factor])), "ncclFloat", "ncclScalarDevice", rank
        )
    run(ranks, "AllReduce", scaled.tolist(), [[310, 0], [310, 0]])
    run(ranks, "AllReduce", [["ncclSum"]] * 2, [[4, 0], [4, 0]], "ncclFloat8e4m3", np.uint8)
    run(ranks, "Reduce", [["ncclSum", 1]] * 2, [[0, 0], [4, 0]])
    run(ranks, "ReduceScatter", [["ncclSum"]] * 2, [[4, 0], [6, 0]])
    run(ranks, "Broadcast", [[1]] * 2, [[3, 0], [3, 0]])
    run(ranks, "AllGather", [[]] * 2, [[1, 3], [1, 3]])

    sent, got = Device(np.float32([5])), Device(np.float32([0]))
    ranks[0].Send(sent, 1, "ncclFloat", 1)
    ranks[1].Recv(got, 1, "ncclFloat", 0)
    assert got.get() == 5

    ranks[0].Recv(got, 1, "ncclFloat", 1)
    nccl("CommDestroy", ranks[1])
    assert ranks[0].failure() == "ncclRemoteError"
    nccl("CommAbort", ranks[0])
    ranks[0].synchronize()


if __name__ == "__main__":
    main()
