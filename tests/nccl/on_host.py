"""One of two ranks on different hosts. It adds once, and then waits for a message that never comes."""

import sys

import numpy as np

from tests.libs.harness import Device
from tests.nccl.harness import Rank, nccl, unique_id


def main(number):
    rank, buffer = Rank(), Device(np.int32([number + 1]))
    nccl("CommInitRank", rank.handle, 2, unique_id(), number)
    rank.AllReduce(buffer, buffer, 1, "ncclInt", "ncclSum")
    print(buffer.get().item(), flush=True)
    rank.Recv(buffer, 1, "ncclInt", 1 - number)
    print(rank.failure())
    nccl("CommAbort", rank)
    rank.synchronize()


if __name__ == "__main__":
    main(int(sys.argv[1]))
