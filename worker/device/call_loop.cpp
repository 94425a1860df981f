#include "worker/device/call_loop.h"

#include <fmt/format.h>

#include "common/error.h"
#include "common/key.h"
#include "worker/compile/host_cxx.h"

namespace ksweep {
namespace {

std::string loop_source(const Launch& launch) {
  std::vector<std::string_view> types;
  std::vector<std::string> names;
  std::string loads;
  for (const Arg& arg : launch.args) {
    if (arg.kind == ArgKind::constexpr_) continue;
    types.push_back(arg.kind == ArgKind::scalar && arg.dtype ? c_type(*arg.dtype) : "void*");
    loads +=
        fmt::format("  {0} a{1}; __builtin_memcpy(&a{1}, slots + {1}, sizeof a{1});\n", types.back(), names.size());
    names.push_back(fmt::format("a{}", names.size()));
  }
  return fmt::format(
      "extern \"C\" void {}(void (*kernel)({}), const __UINT64_TYPE__* slots, __UINT64_TYPE__ calls) {{\n"
      "{}  for (; calls != 0; --calls) kernel({});\n}}\n",
      kCallLoopSymbol, fmt::join(types, ", "), loads, fmt::join(names, ", "));
}

}  // namespace

fs::path call_loop_object(Workbench& bench, const Launch& launch) {
  const std::string source = loop_source(launch);
  const Digest key = key_of("call loop 1", source, probe_cxx(bench).identity);
  const auto known = Digest::from_hex(bench.memos().find(key).value_or(""));
  if (known && bench.blobs().verify(*known)) return bench.blobs().path(*known);

  const TempDir directory(bench.scratch());
  write_file(directory.path() / "loop.cpp", source);
  const Compiled loop = build_shared_object(
      bench, {"-O2", "-fPIC", "-falign-functions=64", "-nostdlib", "-fno-stack-protector", "loop.cpp"},
      directory.path(), 120);
  if (loop.failure) throw Error("cannot build the timing loop: {}", loop.failure->reason);
  bench.memos().put(key, loop.object.hex(), {});
  return bench.blobs().path(loop.object);
}

}  // namespace ksweep
