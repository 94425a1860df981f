#include "worker/jobs/input_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/key.h"
#include "common/codec/keys.h"
#include "worker/device/parallel.h"
#include "worker/host/job_context.h"
#include "worker/measure/hashes.h"

namespace ksweep {
namespace {

constexpr std::size_t kLargeBytes = std::size_t{32} << 20;

// A file has the elements, and then their hash. An empty one marks an input that has been needed once.
bool read_input(const Fd& file, std::span<std::byte> dense) {
  const auto read_part = [&](std::span<std::byte> part, std::size_t offset) {
    return pread(file.get(), part.data(), part.size(), static_cast<off_t>(offset)) == std::ssize(part);
  };
  QuickHash hash{};
  if (!read_part(std::as_writable_bytes(std::span(hash)), dense.size())) return false;
  for_each_piece(
      dense.size(), [&](std::size_t first, std::size_t length) { read_part(dense.subspan(first, length), first); },
      kPieceBytes);
  futimens(file.get(), nullptr);  // the cache drops the oldest files first
  return quick_hash(dense) == hash;
}

void write_input(const fs::path& path, std::span<const std::byte> dense) {
  fs::create_directories(path.parent_path());
  NewFile file(path);
  if (!dense.empty()) {
    const QuickHash hash = quick_hash(dense);
    file.write({reinterpret_cast<const char*>(dense.data()), dense.size()});
    file.write({reinterpret_cast<const char*>(hash.data()), sizeof hash});
  }
  file.commit();
}

}  // namespace

void generate_or_read(const WorkerSettings& settings, const Tensor& tensor, std::uint64_t seed, Draw draw,
                      const BlobStore& blobs, std::span<std::byte> dense) {
  const bool is_costly = is_drawn(tensor.init) || tensor.init.kind == InitKind::expr;
  if (!is_costly || dense.size() < kLargeBytes || dense.size() > settings.cache_limit / 4)
    return generate(tensor, seed, draw, blobs, dense);
  // Its shape, layout and tolerances do not change its elements.
  const Tensor elements{.name = tensor.name,
                        .dtype = tensor.dtype,
                        .shape = {static_cast<std::int64_t>(tensor.elements())},
                        .init = tensor.init};
  const fs::path path =
      BlobStore(worker_memo_dir(settings), /*durable=*/false).path(key_of("input file 1", elements, seed, draw));
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && read_input(file, dense)) return;
  generate(tensor, seed, draw, blobs, dense);
  try {
    write_input(path, dense.first(file ? dense.size() : 0));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a full disk costs only time
  }
}

}  // namespace ksweep
