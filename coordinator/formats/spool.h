#pragma once

#include "common/base/files.h"
#include "coordinator/results/sink.h"

namespace ksweep {

// Text that waits to be written. What outgrows a buffer goes to a nameless file in $TMPDIR.
class Spool {
 public:
  void add(std::string_view text);
  // With the separator before it, unless it is the first.
  void add_item(std::string_view separator, std::string_view text);
  std::size_t size() const { return filed_ + buffer_.size(); }
  bool empty() const { return size() == 0; }
  void write_to(const Write& write) const;

 private:
  std::string buffer_;
  Fd file_;
  std::size_t filed_ = 0;
};

}  // namespace ksweep
