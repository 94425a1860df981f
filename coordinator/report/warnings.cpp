#include "coordinator/report/warnings.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "common/text.h"

namespace ksweep {
namespace {

void add_autotune_warnings(const Autotuned& own, std::size_t checked, std::vector<Warning>& warnings) {
  if (own.configs == 0) {
    warnings.push_back({WarningKind::autotune_configs,
                        "the configs of its autotuner cannot be read, so only the spec's own launches were checked"});
  } else if (checked < own.configs) {
    warnings.push_back(
        {WarningKind::autotune_configs,
         fmt::format("{} of {} of its autotuner {} checked; add a variant or a point for each of the others", checked,
                     counted(own.configs, "config"), checked == 1 ? "was" : "were")});
  }
  if (own.borrowed.empty()) return;
  warnings.push_back({WarningKind::autotune_options,
                      one_line(fmt::format("the launch agrees with no config of its autotuner, and takes {} from the "
                                           "first; state them in the launch",
                                           own.borrowed))});
}

}  // namespace

std::vector<std::vector<Warning>> warnings_of_spec(const Standing& standing) {
  const auto kernel_of = [&](std::uint32_t i) {
    return std::pair(standing.variant(i).program.manifest, standing.variant(i).program.entry);
  };
  std::map<std::pair<Digest, std::string>, std::set<std::uint32_t>> checked;
  for (std::uint32_t i = 0; i < standing.size(); ++i) {
    if (const auto& autotuned = standing.build(i).autotuned; autotuned && autotuned->config)
      checked[kernel_of(i)].insert(*autotuned->config);
  }
  std::vector<std::vector<Warning>> all;
  all.reserve(standing.size());
  for (std::uint32_t i = 0; i < standing.size(); ++i) {
    std::vector<Warning>& warnings = all.emplace_back(standing.variant(i).warnings);
    if (const auto& autotuned = standing.build(i).autotuned)
      add_autotune_warnings(*autotuned, checked[kernel_of(i)].size(), warnings);
  }
  return all;
}

}  // namespace ksweep
