#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace ksweep {

// A value that is worked out once, for all who ask before or after it is known.
template <class T>
class Once {
 public:
  using Use = std::function<void(const T&)>;

  // Returns true to the first caller, who must see to it that set() is called.
  bool then(Use use) {
    if (value_) {
      use(*value_);
      return false;
    }
    waiting_.push_back(std::move(use));
    return waiting_.size() == 1;
  }

  bool known() const { return value_.has_value(); }

  void set(T value) {
    const T& known = value_.emplace(std::move(value));
    for (const Use& use : std::exchange(waiting_, {})) use(known);
  }

 private:
  std::optional<T> value_;
  std::vector<Use> waiting_;
};

}  // namespace ksweep
