#pragma once

#include "common/base/files.h"
#include "worker/device/device.h"

namespace ksweep {

// A buffer in a file in memory, which a helper that is already running can map too.
class SharedBuffer {
 public:
  explicit SharedBuffer(BufferSpec spec);
  // Maps another process's.
  SharedBuffer(BufferSpec spec, const std::string& path);

  const BufferSpec& spec() const { return spec_; }
  std::span<std::byte> bytes() const { return {start_.get(), spec_.bytes}; }
  std::string path() const;

 private:
  void map();

  BufferSpec spec_;
  Fd fd_;
  std::shared_ptr<std::byte> start_;
};

}  // namespace ksweep
