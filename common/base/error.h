#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>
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

// The coordinator's memory may no longer match its store, as when the store cannot be written. The coordinator ends
// without committing, and resumes from the store when it is started again. This is not an Error, so that the handlers
// which refuse one request and go on do not catch it.
class FatalError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs an action that must not fail halfway, and makes whatever it throws a FatalError.
template <class Action>
void as_fatal(std::string_view consequence, Action action) {
  try {
    action();
  } catch (const FatalError&) {
    throw;
  } catch (const std::exception& error) {
    throw FatalError(
        fmt::format("{}: {}; start the coordinator again, and it resumes from its store", consequence, error.what()));
  }
}

// Throws "cannot <action> <subject>: <errno's text>".
[[noreturn]] inline void throw_errno(std::string_view action, std::string_view subject) {
  throw Error("cannot {} {}: {}", action, subject, std::generic_category().message(errno));
}

}  // namespace ksweep
