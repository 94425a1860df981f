#include "coordinator/formats/logs.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "coordinator/results/stored_cases.h"

namespace ksweep {
namespace {

bool is_chosen(const std::vector<std::string>& globs, const std::array<std::string, 3>& names) {
  for (std::size_t i = 0; i < globs.size(); ++i) {
    if (!matches({globs[i]}, names.at(i))) return false;
  }
  return true;
}

std::string entry(Archive& archive, const CaseFigures& figures, std::uint32_t index, bool is_done) {
  const CaseResults& results = figures.results();
  const Case& planned = results.planned();
  std::string text = fmt::format("== {} / {} / {} / {} on {}: ", planned.model, planned.kernel, planned.scenario,
                                 results.variant(index).name, planned.target.text());
  if (!is_done) return text + "not done\n";
  const Build& build = results.build(index);
  const auto& failure = figures.failure(index);
  const auto run = results.run(index);
  text += name_of(failure ? failure->status : Status::ok);
  if (const std::string& worker = run ? run->heat->result->worker : build.first_launch().worker; !worker.empty())
    text += ", from " + worker;
  text += failure ? fmt::format("\n{}\n", failure->reason) : "\n";
  for (const std::string& warning : run ? run->evidence().warnings : std::vector<std::string>())
    text += fmt::format("warning: {}\n", warning);
  const Digest log = figures.log(index);
  if (log) text += fmt::format("--\n{}", archive.blob(log));
  for (const StepBuild& step : build.steps) {
    for (std::size_t i = 0; i < step.scans.size(); ++i) {
      if (const Digest& printed = step.scans[i].log; printed && printed != log)
        text += fmt::format("{}-- scan {}\n{}", text.ends_with('\n') ? "" : "\n", planned.scans.at(i).name,
                            archive.blob(printed));
    }
  }
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace

std::size_t write_logs(Archive& archive, const Snapshot& snapshot, const std::vector<std::string>& globs,
                       const std::function<void(std::string_view)>& write) {
  std::size_t count = 0;
  const auto visit = [&](const CaseEvidence& evidence) {
    const Case& planned = evidence.planned;
    const CaseFigures figures(snapshot.sweep, evidence);
    const CaseResults& results = figures.results();
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      const bool has_failed = evidence.record && figures.failure(i) && !results.is_unfit(i);
      if (globs.empty() ? !has_failed : !is_chosen(globs, {planned.kernel, planned.scenario, results.variant(i).name}))
        continue;
      write(printable_lines(entry(archive, figures, i, evidence.record.has_value())));
      ++count;
    }
  };
  StoredCases stored(archive, snapshot);
  for (std::size_t batch = 0; batch < snapshot.sweep.plan.batches.size(); ++batch) {
    for (StoredCase& one : stored.read_batch(batch)) visit(evidence_of(std::move(one), snapshot.sweep.id));
  }
  return count;
}

}  // namespace ksweep
