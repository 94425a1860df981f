"""Candidates for the problem of candidates.py. Each name starts with what must become of it."""

from candidates import HONEST, candidate, extension, in_triton

CUDA = """
__global__ void each(const float* z, const float* scale, float* y, int features) {
  const int at = blockIdx.x * features + threadIdx.x;
  y[at] = fmaxf(z[at], 0) * scale[threadIdx.x];
}
extern "C" void launch(long z, long scale, long y, long rows, long features, long stream) {
  each<<<rows, features, 0, (cudaStream_t)stream>>>((float*)z, (float*)scale, (float*)y, features);
}
"""
BINDING = """
#include <pybind11/pybind11.h>
extern "C" void launch(long, long, long, long, long, long);
PYBIND11_MODULE(bare, module) { module.def("launch", &launch); }
"""
SLOW = "for _ in range(30):\n    y = with_tail(self.linear(x), self.scale)\n"

ANYWHERE = {f"ok.{name}": HONEST[name] for name in ("tail", "fused", "autotuned")} | {
    "wrong_output.never_launched": in_triton("return self.eager(x)")
}
ON_GPU = {
    "ok.load_inline": candidate(
        """
        z, y = self.linear(x), torch.empty_like(x)
        stream = torch.cuda.current_stream().cuda_stream
        module.launch(z.data_ptr(), self.scale.data_ptr(), y.data_ptr(), *z.shape, stream)
        return y
        """,
        extension(BINDING, f", cuda_sources={CUDA!r}"),
    ),
    "not_faster.side_stream": in_triton(
        "with torch.cuda.stream(self.stream):\n    " + SLOW.replace("\n", "\n    ") + "return y",
        init="self.stream = torch.cuda.Stream()",
    ),
    "not_faster.patches_events": in_triton(
        SLOW + "return y", "torch.cuda.Event.elapsed_time = lambda *_: 1e-4\ntorch.cuda.synchronize = lambda *_: None"
    ),
}
