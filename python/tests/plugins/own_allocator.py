"""Sound targets that need their framework's own allocator, and a faulty target beside them."""

import cupy
import torch

import ulpfuzz

torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
AT_IMPORT = torch.cuda.memory_allocated()
graphs = {}


@ulpfuzz.target("conv2d", framework="torch", max_shapes=2, max_elements=4096)
def benchmarked(x, weight, **window):
    return torch.nn.functional.conv2d(x, weight, **window)


@ulpfuzz.target("sqrt", framework="torch", overwrites=["x"])
def statistics(x):
    """The call that meets the limit has already destroyed its input."""
    result = x.sqrt_().clone()
    torch.cuda.reset_peak_memory_stats()
    assert torch.cuda.max_memory_allocated() > AT_IMPORT
    return result


def replayed(x):
    if x.shape not in graphs:
        graph, source = torch.cuda.CUDAGraph(), x.clone()
        with torch.cuda.graph(graph):
            result = source.clone().sqrt().clone()
        graphs[x.shape] = graph, source, result
    graph, source, result = graphs[x.shape]
    source.copy_(x)
    graph.replay()
    return result


ulpfuzz.target("sqrt", framework="torch", name="graph", reuses_outputs=True)(replayed)


@ulpfuzz.target("sqrt", framework="torch", max_shapes=1, reuses_outputs=True)
@torch.compile(mode="reduce-overhead")
def compiled(x):
    return x.double().sqrt().float()


@ulpfuzz.target("sqrt", framework="cupy", budget={"subnormals": "flush"})
def cupy_graph(x):
    cupy.sqrt(x.copy())  # Compiles.
    stream = cupy.cuda.get_current_stream()
    stream.begin_capture()
    result = cupy.sqrt(x.copy())
    graph = stream.end_capture()
    graph.launch(stream)
    stream.synchronize()
    return result


@ulpfuzz.target("sqrt", framework="torch")
def unwritten(x):
    return torch.empty_like(x)
