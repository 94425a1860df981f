// KernelBench's eval_results.json and its fast_p.
#include <cmath>
#include <numeric>

#include "common/base/text.h"
#include "common/codec/json.h"
#include "coordinator/formats/attempts.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/summary.h"

namespace ksweep {
namespace {

constexpr std::string_view kProblem = "KernelBench problem ";

// One candidate over all cases of its problem.
struct Sample {
  std::string variant;
  bool is_compiled = true;
  bool is_validated = false;
  bool has_failed = false;
  double proven_speedup = 0;
  std::vector<double> rounds_ms;
  double median_ms = -1;
  Json metadata = Json::object();

  bool is_correct() const { return is_validated && !has_failed; }
  void add(const Attempt& attempt);
};

void Sample::add(const Attempt& attempt) {
  const ResultRow& row = *attempt.deciding;
  // That reason is in worker/python/extensions.py.
  is_compiled &= row.status != Status::compile_error &&
                 (row.status != Status::not_run || row.object || row.reason.starts_with("it compiles"));
  is_validated |= attempt.is_validated();
  if (!has_failed && (!row.ok || metadata.empty())) {
    metadata = {{"variant", variant}, {"status", name_of(row.status)}, {"hardware", row.device}};
    if (!row.ok) metadata.update({{"reason", row.reason}, {"scenario", row.scenario}});
    if (!attempt.remarks().empty()) metadata["remarks"] = attempt.remarks();
  }
  has_failed |= !row.ok;
  if (attempt.timing == nullptr || !rounds_ms.empty() || row.scenario == "other_size") return;
  for (const double round : attempt.timing->rounds_us) rounds_ms.push_back(attempt.milliseconds(round));
  median_ms = attempt.milliseconds(attempt.timing->median_us);
  proven_speedup = attempt.proven_speedup();
  if (attempt.reference_timing != nullptr) metadata["reference_runtime"] = attempt.reference_timing->median_us / 1e3;
  if (attempt.comparison != nullptr) metadata["verdict"] = name_of(attempt.comparison->verdict);
}

class Samples {
 public:
  void add(const CaseRows& rows) {
    for (const Attempt& attempt : attempts_in(rows)) {
      std::vector<Sample>& own = by_problem[name_in_origin(*attempt.declared, kProblem)];
      const auto known = std::ranges::find(own, attempt.declared->variant, &Sample::variant);
      (known != own.end() ? *known : own.emplace_back(attempt.declared->variant)).add(attempt);
    }
  }

  std::map<std::string, std::vector<Sample>> by_problem;
};

Json statistics_of(const std::vector<double>& times) {
  const auto count = static_cast<double>(times.size());
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / count;
  double squares = 0;
  for (const double time : times) squares += (time - mean) * (time - mean);
  return {{"mean", mean},
          {"std", std::sqrt(squares / count)},
          {"min", std::ranges::min(times)},
          {"max", std::ranges::max(times)},
          {"num_trials", times.size()}};
}

Json entry_of(const Sample& sample, std::size_t position) {
  constexpr std::string_view kMark = "_sample_";
  const std::size_t at = sample.variant.rfind(kMark);
  const bool is_timed = sample.is_correct() && !sample.rounds_ms.empty();
  return {
      {"sample_id", at == std::string::npos ? position : std::strtoul(&sample.variant[at + kMark.size()], nullptr, 10)},
      {"compiled", sample.is_compiled},
      {"correctness", sample.is_correct()},
      {"metadata", sample.metadata},
      {"runtime", is_timed ? sample.median_ms : -1.0},
      {"runtime_stats", is_timed ? statistics_of(sample.rounds_ms) : Json::object()}};
}

class EvalResults final : public Sink {
 public:
  explicit EvalResults(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override { samples_.add(rows); }

  void finish(const Report& /*head*/) override {
    Json all = Json::object();
    for (const auto& [problem, samples] : samples_.by_problem) {
      for (const Sample& sample : samples) all[problem].push_back(entry_of(sample, &sample - samples.data()));
    }
    write_(json_text(all, kIndentAll) + '\n');
  }

 private:
  Write write_;
  Samples samples_;
};

}  // namespace

std::unique_ptr<Sink> kernelbench_export(const Write& write) { return std::make_unique<EvalResults>(write); }

std::string summarize_fast_p(const Report& report) {
  const auto is_imported = [](const ResultRow& row) { return row.origin.starts_with(kProblem); };
  if (std::ranges::none_of(report.results, is_imported) || report.results.size() < report.counts.results) return "";
  Report copy = report;
  Samples samples;
  for (const CaseRows& rows : take_cases(copy)) {
    if (std::ranges::any_of(rows.results, is_imported)) samples.add(rows);
  }
  std::array<double, 3> passed{};
  std::size_t count = 0;
  std::size_t untimed = 0;
  for (const auto& [problem, own] : samples.by_problem) {
    for (const Sample& sample : own) {
      ++count;
      untimed += sample.is_correct() && sample.rounds_ms.empty() ? 1 : 0;
      for (std::size_t p = 0; p < passed.size(); ++p)
        passed.at(p) += sample.is_correct() && (p == 0 || sample.proven_speedup > static_cast<double>(p)) ? 1 : 0;
    }
  }
  if (count == 0) return "";
  if (untimed > 0 && untimed == static_cast<std::size_t>(passed[0])) {
    return fmt::format("fast_p of {}: fast_0 {:.3f}; no right candidate was timed\n", counted(count, "candidate"),
                       passed[0] / static_cast<double>(count));
  }
  for (double& share : passed) share /= static_cast<double>(count);
  return fmt::format("fast_p of {}, by clear verdicts: fast_0 {:.3f}, fast_1 {:.3f}, fast_2 {:.3f}{}\n",
                     counted(count, "candidate"), passed[0], passed[1], passed[2],
                     untimed > 0 ? fmt::format(" ({} right but not timed)", untimed) : "");
}

}  // namespace ksweep
