#include "coordinator/report/logs.h"

#include "common/text.h"
#include "coordinator/report/stored_cases.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {
namespace {

bool is_chosen(const std::vector<std::string>& globs, const std::array<std::string, 3>& names) {
  for (std::size_t i = 0; i < globs.size(); ++i) {
    if (!matches({globs[i]}, names.at(i))) return false;
  }
  return true;
}

std::string entry(Archive& archive, const CaseEvidence& evidence, const HeatFile* heat, std::size_t index,
                  const std::optional<Failure>& failure) {
  const Case& planned = evidence.planned;
  const Variant& variant = planned.variants[index];
  std::string text = fmt::format("== {} / {} / {} / {} on {}: ", planned.model, planned.kernel, planned.scenario,
                                 variant.name, planned.target);
  if (!evidence.record) return text + "not done\n";
  const Build& build = evidence.record->builds.at(index);
  const bool has_run = heat != nullptr && build.descriptor;
  text += name_of(failure ? failure->status : Status::ok);
  if (const std::string& worker = has_run ? heat->worker : build.worker; !worker.empty()) text += ", from " + worker;
  text += failure ? fmt::format("\n{}\n", failure->reason) : "\n";
  Digest log = failure ? failure->log : Digest{};
  if (has_run) {
    const EntrantEvidence& entrant = heat->evidence.entrants[entrant_of(variant, *build.descriptor, heat->evidence)];
    for (const std::string& warning : entrant.warnings) text += fmt::format("warning: {}\n", warning);
    if (!log) log = entrant.log;
  }
  if (log) text += fmt::format("--\n{}", archive.blob(log));
  for (std::size_t i = 0; i < build.scans.size(); ++i) {
    if (const Digest& printed = build.scans[i].log; printed && printed != log)
      text += fmt::format("{}-- scan {}\n{}", text.ends_with('\n') ? "" : "\n", planned.scans.at(i).name,
                          archive.blob(printed));
  }
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace

std::size_t write_logs(Archive& archive, const Snapshot& snapshot, const std::vector<std::string>& globs,
                       const std::function<void(std::string_view)>& write) {
  std::size_t count = 0;
  const auto visit = [&](const CaseEvidence& evidence, const HeatFile* heat) {
    const Case& planned = evidence.planned;
    for (std::size_t i = 0; i < planned.variants.size(); ++i) {
      const auto failure = evidence.record
                               ? failure_of(planned, *evidence.record, heat != nullptr ? &heat->evidence : nullptr, i)
                               : std::nullopt;
      if (globs.empty() ? !failure : !is_chosen(globs, {planned.kernel, planned.scenario, planned.variants[i].name}))
        continue;
      write(printable_lines(entry(archive, evidence, heat, i, failure)));
      ++count;
    }
  };
  StoredCases stored(archive, snapshot);
  for (std::size_t batch = 0; batch < snapshot.sweep.plan.batches.size(); ++batch) stored.read_batch(batch, visit);
  return count;
}

}  // namespace ksweep
