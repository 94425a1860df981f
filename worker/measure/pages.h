#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace ksweep {

// Zeroed memory that a forked child does not inherit, so that no kernel can read or change it.
class Pages {
 public:
  // Of `sparse` pages, only few will be touched.
  explicit Pages(std::size_t bytes = 0, bool sparse = false);
  static Pages copy_of(std::span<const std::byte> bytes);

  std::byte* data() const { return start_.get(); }
  std::span<std::byte> bytes() const { return {data(), start_.get_deleter().bytes}; }
  std::span<double> doubles() const { return {reinterpret_cast<double*>(data()), bytes().size() / sizeof(double)}; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const;
  };
  std::unique_ptr<std::byte, Unmap> start_;
};

}  // namespace ksweep
