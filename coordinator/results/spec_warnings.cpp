#include "coordinator/results/spec_warnings.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "common/base/text.h"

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

std::vector<std::vector<Warning>> warnings_of_spec(const CaseResults& results) {
  // Calls visit(kernel, step, autotuned) for each launch of the result that has an autotuner.
  const auto each_autotuned = [&](std::uint32_t i, const auto& visit) {
    for (std::size_t step = 0; step < results.build(i).steps.size(); ++step) {
      const Program& program = results.variant(i).steps[step].program;
      if (const auto& autotuned = results.build(i).steps[step].autotuned)
        visit(std::pair(program.manifest, program.entry), step, *autotuned);
    }
  };
  std::map<std::pair<Digest, std::string>, std::set<std::uint32_t>> checked;
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    each_autotuned(i, [&](const auto& kernel, std::size_t /*step*/, const Autotuned& autotuned) {
      if (autotuned.config) checked[kernel].insert(*autotuned.config);
    });
  }
  std::vector<std::vector<Warning>> all;
  all.reserve(results.size());
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    std::vector<Warning>& warnings = all.emplace_back(results.variant(i).warnings);
    each_autotuned(i, [&](const auto& kernel, std::size_t step, const Autotuned& autotuned) {
      std::vector<Warning> of_step;
      const bool is_raced = std::ranges::count(results.planned().autotuners, i, &Autotuner::variant) > 0 ||
                            (i >= results.declared() && !results.planned().tuning);
      if (!is_raced) add_autotune_warnings(autotuned, checked[kernel].size(), of_step);
      for (const auto& [kind, text] : of_step) warnings.push_back({kind, in_step(results.variant(i), step, text)});
    });
  }
  return all;
}

}  // namespace ksweep
