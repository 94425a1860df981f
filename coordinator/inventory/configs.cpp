#include "coordinator/inventory/configs.h"

#include "coordinator/inventory/space.h"

namespace ksweep {

void set_param(std::vector<Binding>& params, const Binding& param) {
  std::erase_if(params, [&](const Binding& other) { return other.name == param.name; });
  params.insert(std::ranges::upper_bound(params, param.name, {}, &Binding::name), param);
}

void name_configs(std::span<const Variant> variants, std::span<const Autotuner> autotuners, std::span<Point> points) {
  // For each race, the values that all of its configs have.
  std::map<std::uint32_t, std::vector<Binding>> shared;
  for (const Point& point : points) {
    std::erase_if(shared.try_emplace(point.race, point.config).first->second,
                  [&](const Binding& value) { return std::ranges::count(point.config, value) == 0; });
  }
  std::map<std::string, int> uses;
  for (const Variant& variant : variants) ++uses[variant.name];
  for (Point& point : points) {
    std::vector<Binding> telling = point.config;
    std::erase_if(telling, [&](const Binding& value) { return std::ranges::count(shared[point.race], value) > 0; });
    std::string name = point_name(telling.empty() ? point.config : telling);
    const Autotuner& autotuner = autotuners[point.race];
    if (variants.size() > 1 || autotuners.size() > 1)
      name = fmt::format("{}/{}.{}", variants[autotuner.variant].name, autotuner.kernel, name);
    const int use = ++uses[name];
    point.variant.name = use == 1 ? name : fmt::format("{}#{}", name, use);
  }
}

}  // namespace ksweep
