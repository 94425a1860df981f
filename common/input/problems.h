// Mistakes in users' files, collected so that all of them are shown at once.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "common/base/error.h"
#include "common/base/place.h"

namespace ksweep {

class InputError : public Error {
 public:
  template <class... Args>
  InputError(Place place, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), place_(place) {}
  Place place() const { return place_; }

 private:
  Place place_;
};

// Thrown on meeting something whose mistake is already listed, to skip what depends on it.
struct AlreadyReported : std::exception {};

// Its message is one `FILE:LINE: cause` line for each mistake.
class BadInput : public UsageError {
 public:
  using UsageError::UsageError;
};

class Problems {
 public:
  // The first line of a file. Places are valid as long as this object.
  Place start_of(const std::string& file) { return {&*files_.insert(file).first}; }

  // Throws BadInput once there are too many to be worth reading.
  void add(Place place, std::string_view cause);

  // Lists what `step` throws, at `place` unless it names its own. Returns whether it threw nothing.
  template <class Step>
  bool attempt(Place place, Step step) {
    try {
      step();
      return true;
    } catch (const BadInput&) {
      throw;
    } catch (const InputError& error) {
      add(error.place(), error.what());
    } catch (const Error& error) {
      add(place, error.what());
    } catch (const AlreadyReported&) {
      return false;
    }
    return false;
  }

  // Follows each cause from now on. A mistake that recurs in other contexts, or with other numbers, is listed once.
  void set_context(std::string context) { context_ = std::move(context); }
  std::size_t count() const { return count_; }
  void throw_if_any() const;

 private:
  std::set<std::string> files_;
  std::map<std::pair<std::string, int>, std::vector<std::string>> causes_;
  std::set<std::tuple<const std::string*, int, std::string>> seen_;
  std::string context_;
  std::size_t count_ = 0;
};

}  // namespace ksweep
