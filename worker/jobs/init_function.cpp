#include "worker/jobs/init_function.h"

#include "common/codec/stored_json.h"
#include "common/helper/helper.h"
#include "worker/host/source_tree.h"
#include "worker/jobs/input_cache.h"
#include "worker/measure/layout.h"

namespace ksweep {

InputMaker::~InputMaker() {
  if (has_called_) context_.python("numpy").end_fork();
}

void InputMaker::make(const Tensor& tensor, std::uint64_t seed, Draw draw, std::span<std::byte> dense) {
  const auto generate = [&](const Tensor& plain, std::span<std::byte> elements) {
    generate_or_read(context_.settings(), plain, seed, draw, context_.blobs(), elements);
  };
  compute(tensor, generate, dense);
}

void InputMaker::compute(const Tensor& tensor, const WriteElements& write, std::span<std::byte> dense) {
  if (tensor.init.kind != InitKind::function) return write(tensor, dense);
  const TempDir arrays(context_.scratch());
  Tensor wide = tensor;
  wide.dtype = widened(tensor.dtype);
  for (Tensor& source : wide.init.sources) {
    const Pages elements(source.elements() * size_of(source.dtype));
    compute(source, write, elements.bytes());
    const Pages values = widen(std::exchange(source.dtype, widened(source.dtype)), elements.bytes());
    write_file(arrays.path() / source.name, {reinterpret_cast<const char*>(values.data()), values.bytes().size()});
  }
  const SourceTree sources(tensor.init.file, context_.blobs(), context_.scratch());
  has_called_ = true;
  const Json request = {{"directory", sources.directory().native()},
                        {"file", sources.main_file()},
                        {"entry", tensor.init.expr},
                        {"tensor", to_json(wide)},
                        {"arrays", arrays.path().native()}};
  if (const auto reply = context_.python("numpy").call("init", request, timeout_seconds_); !reply.error.empty())
    throw InitError("the init of `{}` fails: {}", tensor.name, reply.error);
  const std::string values = read_file(arrays.path() / tensor.name);
  if (values.size() != tensor.elements() * size_of(wide.dtype))
    throw InitError("the init of `{}` has written another size", tensor.name);
  const Pages aligned = Pages::copy_of(std::as_bytes(std::span(values)));
  if (is_float(tensor.dtype)) return store_doubles(tensor.dtype, aligned.doubles(), dense.data());
  std::ranges::copy(aligned.bytes(), dense.begin());
}

}  // namespace ksweep
