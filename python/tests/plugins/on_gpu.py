"""Slips in outputs that PyTorch or CuPy allocates, by a kernel that knows only addresses."""

import cupy
import torch

import ulpfuzz

TABLE = torch.ones(1000, device="cuda")  # Made before any target is declared.
kernel = cupy.RawKernel(
    """extern "C" __global__ void root(const float* x, float* out, long long n, long long shift,
                                       long long delay) {
         for (long long start = clock64(); clock64() - start < delay;) {}
         long long i = blockIdx.x * 256LL + threadIdx.x;
         if (i < n) out[i + shift] = sqrtf(x[i]);
       }""",
    "root",
)


def launch(x, out, count, shift=0, delay=0):
    addresses = [cupy.uint64(t.data_ptr() if torch.is_tensor(t) else t.data.ptr) for t in (x, out)]
    kernel((count // 256 + 1,), (256,), (*addresses, count, shift, delay))


for name, library in [("torch", torch), ("cupy", cupy)]:

    def slip(x, kind, library=library):
        out = library.empty_like(x)
        count = x.numel() if library is torch else x.size
        assert torch.cuda.current_stream().cuda_stream == ulpfuzz.stream() != 0
        assert cupy.cuda.get_current_stream().ptr == ulpfuzz.stream()
        assert TABLE.sum() == 1000
        if kind == "memory":
            library.empty(1 << 45, **({"device": "cuda"} if library is torch else {}))
        if kind == "stream":
            side = cupy.cuda.Stream(non_blocking=True)
            side.wait_event(cupy.cuda.get_current_stream().record())
            with side:
                launch(x, out, count, delay=100_000_000)
        else:
            launch(x, out, count - (kind == "short"))
        if kind in ("past", "wrap"):
            launch(x, out, 1, count if kind == "past" else -(1 << 31))
        return out.cpu() if kind == "host" else out

    kinds = ["none", "short", "past", "wrap", "memory", "stream", "host"]
    ulpfuzz.target("sqrt", framework=name, name=name, variants={"kind": kinds})(slip)
