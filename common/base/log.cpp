#include "common/base/log.h"

#include <fmt/chrono.h>

#include "common/base/text.h"

namespace ksweep {

void write_log_line(std::string_view text) {
  constexpr std::size_t kLongest = 2000;
  const std::string line =
      fmt::format("{:%Y-%m-%dT%H:%M:%SZ} {}\n", fmt::gmtime(std::time(nullptr)), one_line(text, kLongest));
  std::fputs(line.c_str(), stderr);
}

}  // namespace ksweep
