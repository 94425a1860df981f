// A daemon's log: lines on stderr, each with its time.
#pragma once

#include <fmt/core.h>

#include <string_view>

namespace ksweep {

// Text from other hosts is safe here: it becomes one printable line.
void write_log_line(std::string_view text);

template <class... Args>
void log_line(fmt::format_string<Args...> format, Args&&... args) {
  write_log_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ksweep
