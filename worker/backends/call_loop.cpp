#include "worker/backends/call_loop.h"

#include <fmt/format.h>

#include "common/base/key.h"
#include "worker/compile/host_cxx.h"

namespace ksweep {
namespace {

std::vector<std::string_view> parameter_types(const ExecutableStep& step) {
  if (step.kind != StepKind::launch) return {"void*"};
  std::vector<std::string_view> types;
  for (const Arg& arg : step.launch.args) {
    if (arg.kind != ArgKind::constexpr_)
      types.push_back(arg.kind == ArgKind::scalar && arg.dtype ? c_type(*arg.dtype) : "void*");
  }
  return types;
}

std::string loop_source(const Executable& executable) {
  std::string loads;
  std::string calls;
  std::size_t slot = 0;
  for (std::size_t step = 0; step < executable.steps.size(); ++step) {
    const std::vector<std::string_view> types = parameter_types(executable.steps[step]);
    std::vector<std::string> names;
    for (const std::string_view type : types) {
      names.push_back(fmt::format("a{}", slot));
      loads += fmt::format("  {0} a{1}; __builtin_memcpy(&a{1}, slots + {1}, sizeof a{1});\n", type, slot++);
    }
    loads += fmt::format("  auto f{0} = (void (*)({1}))functions[{0}];\n", step, fmt::join(types, ", "));
    calls += fmt::format("    f{}({});\n", step, fmt::join(names, ", "));
  }
  return fmt::format(
      "extern \"C\" void {}(void* const* functions, const __UINT64_TYPE__* slots, __UINT64_TYPE__ calls) {{\n"
      "{}  for (; calls != 0; --calls) {{\n{}  }}\n}}\n",
      kCallLoopSymbol, loads, calls);
}

}  // namespace

fs::path call_loop_object(JobContext& context, const Executable& executable) {
  const std::string source = loop_source(executable);
  const Digest key = key_of("call loop 1", source, probe_cxx(context).identity);
  const auto known = Digest::from_hex(context.memos().find(key).value_or(""));
  if (known && context.blobs().verify(*known)) return context.blobs().path(*known);

  const TempDir directory(context.scratch());
  write_file(directory.path() / "loop.cpp", source);
  const Compiled loop = build_shared_object(
      context, {"-O2", "-fPIC", "-falign-functions=64", "-nostdlib", "-fno-stack-protector", "loop.cpp"},
      directory.path(), 120);
  if (loop.failure) throw Error("cannot build the timing loop: {}", loop.failure->reason);
  context.memos().put(key, loop.object.hex(), {});
  return context.blobs().path(loop.object);
}

}  // namespace ksweep
