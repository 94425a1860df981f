#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace ksweep {

// A failure whose message is fit to show to a user.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Bad usage or input: nothing was started.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The store cannot be read or written, so what is in memory can no longer be trusted to match it. It is no Error, so
// that it passes those who refuse one request and go on.
class StoreFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws "cannot <action> <subject>: <errno's text>".
[[noreturn]] inline void throw_errno(std::string_view action, std::string_view subject) {
  throw Error("cannot {} {}: {}", action, subject, std::generic_category().message(errno));
}

}  // namespace ksweep
