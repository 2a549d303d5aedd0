"""What a worker was started for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    device: str  # "cpu" or "cuda:N"
    fenced: bool

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def ordinal(self) -> int:
        return int(self.device.partition(":")[2] or 0)


current: Setting | None = None
call_stream = 0


def stream() -> int:
    """The cudaStream_t that a target should work on, as a number. Ask for it in every call.

    It is the current stream of PyTorch and CuPy, and so of Triton. It is 0 on the cpu device, and
    for a target that declares `default_stream`.
    """
    if current is None:
        raise RuntimeError("there is a stream only while ulpfuzz runs the target")
    return call_stream
