#include "coordinator/evidence/json_difference.h"

#include <fmt/core.h>

#include <cmath>

#include "common/base/text.h"
#include "common/codec/json.h"

namespace ksweep {
namespace {

using Differs = std::function<void(const std::string&, const std::string&)>;

std::string brief(const Json& json) {
  if (json.is_structured()) return fmt::format("{} of {}", json.is_array() ? "a list" : "a map", json.size());
  return one_line(dump(json), 80);
}

void compare_json(const Json& stored, const Json& derived, const std::string& path, const Differs& differs) {
  if (stored.is_object() && derived.is_object()) {
    for (const auto& [key, value] : derived.get_ref<const Json::object_t&>()) {
      if (const auto found = stored.find(key); found != stored.end()) {
        compare_json(*found, value, fmt::format("{}.{}", path, key), differs);
      } else {
        differs(fmt::format("{}.{}", path, key), "is missing");
      }
    }
    for (const auto& [key, value] : stored.get_ref<const Json::object_t&>()) {
      if (!derived.contains(key))
        differs(fmt::format("{}.{}", path, one_line(key, 80)), "does not follow from the evidence");
    }
    return;
  }
  if (stored.is_array() && derived.is_array() && stored.size() == derived.size()) {
    for (std::size_t i = 0; i < stored.size(); ++i)
      compare_json(stored[i], derived[i], fmt::format("{}[{}]", path, i), differs);
    return;
  }
  bool same = !stored.is_structured() && !derived.is_structured();
  if (stored.is_number() && derived.is_number()) {
    same = std::fabs(stored.get<double>() - derived.get<double>()) <= 1e-13 * std::fabs(derived.get<double>());
  } else if (same) {
    same = stored == derived;
  }
  if (!same) differs(path, fmt::format("is {}, and the evidence gives {}", brief(stored), brief(derived)));
}

}  // namespace

void find_differences(const Json& stored, const Json& derived, const Differs& differs) {
  compare_json(stored, derived, "", differs);
}

}  // namespace ksweep
