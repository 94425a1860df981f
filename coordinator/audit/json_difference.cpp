#include "coordinator/audit/json_difference.h"

#include <set>

#include "common/text.h"

namespace ksweep {
namespace {

using Differs = std::function<void(const std::string&, const std::string&)>;

template <class AnyJson>
std::string brief(const AnyJson& json) {
  if (json.is_structured()) return fmt::format("{} of {}", json.is_array() ? "a list" : "a map", json.size());
  return one_line(json.dump(-1, ' ', false, AnyJson::error_handler_t::replace), 80);
}

void compare(const nlohmann::json& stored, const Json& derived, const std::string& path, const Differs& differs) {
  if (stored.is_object() && derived.is_object()) {
    std::set<std::string_view> keys;
    for (const auto& [key, value] : derived.get_ref<const Json::object_t&>()) {
      keys.insert(key);
      if (const auto found = stored.find(key); found != stored.end()) {
        compare(*found, value, fmt::format("{}.{}", path, key), differs);
      } else {
        differs(fmt::format("{}.{}", path, key), "is missing");
      }
    }
    for (const auto& [key, value] : stored.get_ref<const nlohmann::json::object_t&>()) {
      if (!keys.contains(key))
        differs(fmt::format("{}.{}", path, one_line(key, 80)), "does not follow from the evidence");
    }
    return;
  }
  if (stored.is_array() && derived.is_array() && stored.size() == derived.size()) {
    for (std::size_t i = 0; i < stored.size(); ++i)
      compare(stored[i], derived[i], fmt::format("{}[{}]", path, i), differs);
    return;
  }
  bool same = !stored.is_structured() && !derived.is_structured();
  if (stored.is_number() && derived.is_number()) {
    same = std::fabs(stored.get<double>() - derived.get<double>()) <= 1e-13 * std::fabs(derived.get<double>());
  } else if (same) {
    same = Json(stored) == derived;
  }
  if (!same) differs(path, fmt::format("is {}, and the evidence gives {}", brief(stored), brief(derived)));
}

}  // namespace

void find_differences(const nlohmann::json& stored, const Json& derived, const Differs& differs) {
  compare(stored, derived, "", differs);
}

}  // namespace ksweep
