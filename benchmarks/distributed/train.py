"""Plain PyTorch: trains a small model, alone or under torchrun, and saves its losses and weights.

python train.py DEVICE OUTPUT_FOLDER
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

STEPS = 20
BATCH = 32


def try_collectives(rank: int, size: int, device: Any) -> None:
    """Those that data-parallel training does not use."""
    everyone = [float(each) for each in range(size)]
    own = torch.tensor([float(rank)]).to(device)
    whole, other, part = (torch.empty(count, device=device) for count in (size, size, 1))
    dist.all_gather_into_tensor(whole, own)
    assert whole.tolist() == everyone
    dist.reduce_scatter_tensor(part, whole, dist.ReduceOp.AVG)
    assert part.item() == rank
    dist.all_to_all_single(other, whole)
    assert other.tolist() == [rank] * size
    ring = [dist.P2POp(dist.isend, own, (rank + 1) % size), dist.P2POp(dist.irecv, part, (rank - 1) % size)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    assert part.item() == (rank - 1) % size
    dist.reduce(own, 0, dist.ReduceOp.MAX, dist.new_group(list(range(size))))
    assert rank != 0 or own.item() == size - 1
    names = [None] * size
    dist.all_gather_object(names, f"rank {rank}")
    assert names == [f"rank {each}" for each in range(size)]
    dist.barrier()


def main(kind: str, folder: Path) -> None:
    rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device(kind, int(os.environ.get("LOCAL_RANK", 0)))
    torch.manual_seed(0)
    inputs = torch.randn(STEPS, BATCH, 16)
    targets = inputs[..., :4].sin()
    torch.manual_seed(1 + rank)  # the ranks start alike only if rank 0's weights reach them
    model = nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4)).to(device)
    if size > 1:
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", device_id=device)
        model = nn.parallel.DistributedDataParallel(model)
        try_collectives(rank, size, device)

    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    losses = []
    for step in range(STEPS):
        source, target = (each[step].chunk(size)[rank].to(device) for each in (inputs, targets))
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(source), target)
        loss.backward()
        optimizer.step()
        if size > 1:
            dist.all_reduce(loss.detach(), dist.ReduceOp.AVG)
        losses.append(loss.item())

    weights = [value for each in model.parameters() for value in each.detach().cpu().flatten().tolist()]
    (folder / f"{rank}.json").write_text(json.dumps({"losses": losses, "weights": weights}))
    if size > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
