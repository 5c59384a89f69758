"""Times the first launch from the largest cubin in PyPI's PyTorch, of 22 MB, with an empty cache.

Run it under `pobi run --lift-sass`. The time includes starting the compiler, since copies launch nothing.
"""

import os
import tempfile
import time


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POBI_CACHE_DIR"] = cache
        import torch

        squares = torch.tensor([4.0, 9.0]).cuda()
        start = time.perf_counter()
        [roots] = torch._foreach_sqrt([squares])
        result = roots.tolist()
        seconds = time.perf_counter() - start
    if result != [2, 3]:
        raise SystemExit(f"The roots are {result}.")
    print(f"The first launch took {seconds:.2f} s.")


if __name__ == "__main__":
    main()
