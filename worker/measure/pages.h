#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace ksweep {

// Zeroed memory that a forked child does not inherit, so that no kernel can read or change it.
class Pages {
 public:
  // Of `sparse` pages, only few will be touched.
  explicit Pages(std::size_t bytes = 0, bool sparse = false);
  // Memory that something else has allocated, and keeps from forks. A null owner must outlive this.
  Pages(const std::shared_ptr<void>& owner, std::span<const std::byte> bytes)
      : start_(owner, const_cast<std::byte*>(bytes.data())), bytes_(bytes.size()) {}
  Pages(Pages&& other) noexcept : start_(std::move(other.start_)), bytes_(std::exchange(other.bytes_, 0)) {}
  Pages& operator=(Pages&& other) noexcept;
  static Pages copy_of(std::span<const std::byte> bytes);

  std::byte* data() const { return start_.get(); }
  std::span<std::byte> bytes() const { return {data(), bytes_}; }
  std::span<double> doubles() const { return {reinterpret_cast<double*>(data()), bytes_ / sizeof(double)}; }

 private:
  std::shared_ptr<std::byte> start_;
  std::size_t bytes_;
};

}  // namespace ksweep
