"""The lines of a dataset's files. docs/datasets.md describes their fields."""

from dataclasses import dataclass
from enum import StrEnum

from pobi.assist.answers import fenced
from pobi.assist.models.messages import Conversation, from_user


class Task(StrEnum):
    HIP = "cuda_to_hip"
    SYCL = "cuda_to_sycl"
    MLX = "cuda_to_mlx"
    CUDA = "ptx_to_cuda"


@dataclass(frozen=True)
class Pair:
    id: str
    task: str
    instruction: str
    input: str
    output: str
    options: str  # the compiler's, for PTX
    family: str
    origin: str
    licence: str
    evidence: str
    cases: int  # on which the output left the original's memory
    kernel: str  # its symbol
    source: str  # the original
    launches: str

    @property
    def question(self) -> Conversation:
        language = "ptx" if self.task == Task.CUDA else "cuda"
        return [from_user(f"{self.instruction}\n\n{fenced(self.input, language)}")]

    @property
    def answer(self) -> str:
        return fenced(self.output, {Task.CUDA: "cuda", Task.MLX: "metal"}.get(Task(self.task), "cpp"))


@dataclass(frozen=True)
class CallRecord:
    library: str
    function: str
    arguments: str
    count: int
    family: str
    origin: str
    licence: str
    evidence: str


@dataclass(frozen=True, order=True)
class LeftOut:
    origin: str
    kernel: str  # empty for the whole file
    task: str  # empty for all of them
    reason: str
