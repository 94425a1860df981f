#include "worker/jobs/init_function.h"

#include "common/base/mentions.h"
#include "common/codec/stored_json.h"
#include "common/helper/helper.h"
#include "worker/jobs/input_cache.h"
#include "worker/measure/layout.h"

namespace ksweep {

InputMaker::~InputMaker() {
  for (Helper* tool : tools_) tool->stop();
}

void InputMaker::make(const Tensor& tensor, std::uint64_t seed, Draw draw, std::span<std::byte> dense) {
  const auto generate = [&](const Tensor& plain, std::span<std::byte> elements) {
    generate_or_read(context_.settings(), plain, seed, draw, context_.blobs(), elements);
  };
  compute(tensor, generate, dense);
}

void InputMaker::compute(const Tensor& tensor, const WriteElements& write, std::span<std::byte> dense) {
  if (tensor.init.kind != InitKind::function) return write(tensor, dense);
  if (!of_functions_) of_functions_ = context_.apart();
  const TempDir arrays(of_functions_->scratch());
  Tensor wide = tensor;
  wide.dtype = widened(tensor.dtype);
  for (Tensor& source : wide.init.sources) {
    const Pages elements(source.elements() * size_of(source.dtype));
    compute(source, write, elements.bytes());
    const Pages values = widen(std::exchange(source.dtype, widened(source.dtype)), elements.bytes());
    write_file(arrays.path() / source.name, {reinterpret_cast<const char*>(values.data()), values.bytes().size()});
  }
  const SourceTree& sources =
      sources_.try_emplace(tensor.init.file, tensor.init.file, context_.blobs(), of_functions_->scratch())
          .first->second;
  // That tool has imported torch already, which takes seconds.
  const std::vector<std::string> imported = imported_names(context_.blobs().read(sources.manifest().files[0].sha256));
  Helper& tool = of_functions_->python(std::ranges::count(imported, "torch.py") > 0 ? "python" : "numpy");
  tools_.insert(&tool);
  const Json request = {{"directory", sources.directory().native()},
                        {"file", sources.main_file()},
                        {"entry", tensor.init.expr},
                        {"tensor", to_json(wide)},
                        {"arrays", arrays.path().native()}};
  if (const auto reply = tool.call("numpy_tool.init", request, timeout_seconds_); !reply.error.empty())
    throw InitError("the init of `{}` fails: {}", tensor.name, reply.error);
  const std::string values = read_file(arrays.path() / tensor.name);
  if (values.size() != tensor.elements() * size_of(wide.dtype))
    throw InitError("the init of `{}` has written another size", tensor.name);
  const Pages aligned = Pages::copy_of(std::as_bytes(std::span(values)));
  if (is_float(tensor.dtype)) return store_doubles(tensor.dtype, aligned.doubles(), dense.data());
  std::ranges::copy(aligned.bytes(), dense.begin());
}

}  // namespace ksweep
