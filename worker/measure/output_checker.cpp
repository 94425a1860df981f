#include "worker/measure/output_checker.h"

#include "worker/device/parallel.h"
#include "worker/measure/hashes.h"
#include "worker/measure/oracle_error.h"
#include "worker/measure/reference.h"

namespace ksweep {
namespace {

double coarsest_rtol(const Workspace& workspace) {
  double rtol = 0;
  for (const BufferImage& image : workspace.images()) {
    if (is_float(image.tensor().dtype)) rtol = std::max(rtol, default_rtol(image.tensor().dtype));
  }
  return rtol;
}

}  // namespace

double patience_for(double ordinary_seconds, double timeout_seconds) {
  return std::min(timeout_seconds, 10 + 200 * ordinary_seconds);
}

OutputChecker::OutputChecker(HeatHost& host, const HeatJob& job, Workspace& workspace, AskBaseline ask_baseline)
    : host_(host),
      job_(job),
      workspace_(workspace),
      ask_baseline_(std::move(ask_baseline)),
      native_oracle_(host, job),
      variations_(host, job, workspace),
      weak_references_(coarsest_rtol(workspace)) {}

void OutputChecker::fill_inputs(Draw draw) {
  workspace_.fill(
      [&](const Tensor& tensor, std::span<std::byte> dense) { host_.generate_input(tensor, job_.seed, draw, dense); },
      Workspace::Refill::drawn);
}

void OutputChecker::draw_inputs(Draw draw) {
  draw_ = draw;
  forget_outputs();
  fill_inputs(draw);
  inputs_sha256_ = workspace_.inputs_sha256(/*on_device=*/false);
  if (job_.reference != ReferenceKind::oracle || !job_.reference_program) return;
  const Stopwatch watch(host_);
  Outputs outputs = run_oracle(host_, job_, workspace_, native_oracle_, draw, job_.reference_timeout_seconds);
  oracle_seconds_ = watch.seconds();
  expect(std::move(outputs));
  for (const auto& [name, expected] : answers_) require_no_poison(job_, expected);
  const auto narrow = run_oracle_in_own_dtypes(host_, job_, workspace_, draw,
                                               patience_for(oracle_seconds_, job_.reference_timeout_seconds));
  for (auto& [name, expected] : answers_) {
    if (!narrow || !is_float(expected.tensor().dtype)) continue;
    if (const auto error =
            allow_for_oracle_error(expected, narrow->at(name).doubles(), job_.reference_program->launch.tensors))
      oracle_rms_errors_[name] = *error;
  }
}

void OutputChecker::expect(Outputs outputs) {
  if (draw_ == Draw::first) changed_an_output_ = false;
  for (const std::size_t buffer : workspace_.outputs()) {
    const BufferImage& image = workspace_.images()[buffer];
    const Tensor& tensor = image.tensor();
    Pages& values = outputs.at(tensor.name);
    changed_an_output_ = changed_an_output_ || (is_float(tensor.dtype) && tensor.access == Access::out) ||
                         !std::ranges::equal(values.bytes(), widen(tensor.dtype, image.elements().bytes()).bytes());
    weak_references_.add(answers_.try_emplace(tensor.name, tensor, std::move(values)).first->second);
  }
}

void OutputChecker::forget_outputs() {
  answers_.clear();
  oracle_rms_errors_.clear();
  rounding_.reset();
  results_.clear();
}

void OutputChecker::drop_answer_values() {
  for (auto& [name, expected] : answers_) expected.drop_values();
}

void OutputChecker::adopt_outputs() {
  forget_outputs();
  expect(workspace_.read_outputs());
}

std::optional<Outputs> OutputChecker::ask_reference(Patches patches) {
  if (!patches.empty()) workspace_.verify_inputs();
  const Patched patched(workspace_, patches);
  if (job_.reference == ReferenceKind::oracle) {
    try {
      return run_oracle(host_, job_, workspace_, native_oracle_, draw_,
                        patience_for(oracle_seconds_, job_.reference_timeout_seconds));
    } catch (const ReferenceFailure&) {
      return std::nullopt;
    }
  }
  std::optional<Outputs> outputs;
  workspace_.keeping_outputs([&] { outputs = ask_baseline_(); });
  return outputs;
}

std::optional<std::string> OutputChecker::ask_check() { return run_check(host_, job_, workspace_, draw_); }

const CheckResult& OutputChecker::check() {
  const std::vector<std::uint64_t> fingerprints = workspace_.output_fingerprints();
  if (const auto known = results_.find(fingerprints); known != results_.end()) return known->second;
  std::vector<Dense> outputs;
  for (const std::size_t buffer : workspace_.outputs()) outputs.push_back(workspace_.read(buffer));
  return results_[fingerprints] = check_new_bits(outputs);
}

CheckResult OutputChecker::check_new_bits(const std::vector<Dense>& outputs) {
  CheckResult checked;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = workspace_.images()[workspace_.outputs()[i]].tensor();
    const auto bytes = outputs[i].bytes();
    OutputFigures& figures =
        checked.outputs.emplace_back(OutputFigures{.name = tensor.name, .elements = tensor.elements()});
    const auto expected = answers_.find(tensor.name);
    Difference difference;
    // The report has the hash for the first inputs. That takes one core, so that of a large output goes on beside the
    // comparison.
    const auto hash_or_compare = [&](std::size_t task) {
      if (task == 0) figures.sha256 = draw_ == Draw::first ? sha256(bytes) : tree_sha256(bytes);
      if (task == 1 && expected != answers_.end()) difference = expected->second.compare(bytes);
    };
    if (bytes.size() > kPieceBytes) {
      parallel_for(2, hash_or_compare);
    } else {
      for (const std::size_t task : {0, 1}) hash_or_compare(task);
    }
    if (expected != answers_.end()) judge(expected->second, bytes, difference, figures, checked);
  }
  checked.output_sha256 = combined_sha256(checked.outputs);
  if (job_.reference == ReferenceKind::check && job_.reference_program) checked.mismatch = ask_check();
  return checked;
}

void OutputChecker::judge(const Expected& expected, std::span<const std::byte> dense, Difference difference,
                          OutputFigures& figures, CheckResult& checked) {
  const bool may_be_rounding = is_float(expected.tensor().dtype) && std::isfinite(difference.max_abs_error);
  if (difference.count > 0 && may_be_rounding && !rounding_) {
    rounding_.emplace(answers_, variations_, [this](Patches patches) { return ask_reference(std::move(patches)); })
        .allow_for_chance(answers_);
    difference = expected.compare(dense);
  }
  figures.max_abs_error = difference.max_abs_error;
  figures.rms_error =
      std::sqrt(difference.squared_error / static_cast<double>(std::max<std::size_t>(figures.elements, 1)));
  if (const auto own = oracle_rms_errors_.find(figures.name); own != oracle_rms_errors_.end())
    figures.oracle_rms_error = own->second;
  figures.atol = expected.largest_atol();
  figures.rtol = expected.tensor().rtol;
  if (difference.count == 0) return;
  auto rounding = may_be_rounding
                      ? rounding_->explain(expected, difference, dense, job_.variants.at(0).executable.tensors)
                      : std::nullopt;
  // An output that is plainly wrong matters more than one that rounding explains.
  if (checked.mismatch && (rounding || !checked.rounding)) return;
  checked.mismatch = expected.describe(difference, dense, workspace_.pattern());
  checked.rounding = std::move(rounding);
}

double OutputChecker::least_atol() {
  double least = 0;
  for (const std::size_t buffer : workspace_.outputs()) {
    const Tensor& tensor = workspace_.images()[buffer].tensor();
    if (const auto expected = answers_.find(tensor.name); expected != answers_.end() && is_float(tensor.dtype))
      least = std::max(least, expected->second.least_atol(workspace_.read(buffer).bytes()));
  }
  return least;
}

std::vector<Warning> OutputChecker::warnings() const {
  std::vector<Warning> warnings = weak_references_.warnings();
  if (!changed_an_output_) {
    warnings.push_back({WarningKind::no_output_changed,
                        job_.reference == ReferenceKind::oracle
                            ? "the oracle changed no output; an oracle writes its outputs in place"
                            : "the baseline changed no output, and there is no oracle to say that it should not"});
  }
  return warnings;
}

}  // namespace ksweep
