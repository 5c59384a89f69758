"""Conway's Game of Life, with a CUDA kernel on NumPy arrays.

python examples/life.py
"""

import numpy as np
from numpy.typing import NDArray

import pobi

Board = NDArray[np.uint8]

SIZE = 256
GENERATIONS = 200
BLOCK = (32, 8)

SOURCE = r"""
// The board wraps around at its edges.
template <int Size>
__global__ void step(const unsigned char* board, unsigned char* next) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int alive_nearby = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      alive_nearby += board[(y + dy + Size) % Size * Size + (x + dx + Size) % Size];
    }
  }
  next[y * Size + x] = alive_nearby == 3 || (alive_nearby == 4 && board[y * Size + x]);
}
"""


def run_on_device(start: Board) -> Board:
    name = f"step<{SIZE}>"
    step = pobi.load_cuda(SOURCE, templates=[name]).kernel(name)
    board, following = start.copy(), np.empty_like(start)
    for _ in range(GENERATIONS):
        step.launch(board, following, grid=(SIZE // BLOCK[0], SIZE // BLOCK[1]), block=BLOCK)
        board, following = following, board
    return board


def run_with_numpy(board: Board) -> Board:
    for _ in range(GENERATIONS):
        columns = board + np.roll(board, 1, axis=0) + np.roll(board, -1, axis=0)
        alive_nearby = columns + np.roll(columns, 1, axis=1) + np.roll(columns, -1, axis=1)
        board = ((alive_nearby == 3) | ((alive_nearby == 4) & (board == 1))).astype(np.uint8)
    return board


def main() -> int:
    start = np.random.default_rng(1).integers(2, size=(SIZE, SIZE), dtype=np.uint8)
    board = run_on_device(start)
    for row in board[:24, :78]:
        print("".join("#" if cell else "." for cell in row))
    print(f"A corner of the board after {GENERATIONS} generations. {board.sum()} cells are alive in all.")
    passed = np.array_equal(board, run_with_numpy(start))
    print("PASS" if passed else "FAIL")
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
