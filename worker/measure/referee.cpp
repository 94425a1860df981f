#include "worker/measure/referee.h"

#include <xxhash.h>

#include <algorithm>

#include "common/process.h"
#include "worker/measure/oracle.h"

namespace ksweep {
namespace {

double coarsest_rtol(const Workspace& workspace) {
  double rtol = 0;
  for (const Image& image : workspace.images()) {
    if (is_float(image.tensor().dtype)) rtol = std::max(rtol, default_rtol(image.tensor().dtype));
  }
  return rtol;
}

}  // namespace

double patience_for(double ordinary_seconds, const HeatJob& job) {
  return std::min(job.timeout_seconds, 10 + 200 * ordinary_seconds);
}

Referee::Referee(Workbench& bench, const HeatJob& job, Workspace& workspace, AskBaseline ask_baseline)
    : bench_(bench),
      job_(job),
      workspace_(workspace),
      ask_baseline_(std::move(ask_baseline)),
      variations_(workspace, job.seed, bench.blobs()),
      weak_references_(coarsest_rtol(workspace)) {}

void Referee::fill_inputs(Draw draw) {
  workspace_.fill([&](const Tensor& tensor) { return generate(tensor, job_.seed, draw, bench_.blobs()); });
}

void Referee::draw_inputs(Draw draw) {
  draw_ = draw;
  forget_outputs();
  fill_inputs(draw);
  inputs_sha256_ = workspace_.inputs_sha256(/*on_device=*/false);
  if (job_.reference != Reference::oracle || !job_.judge) return;
  const auto start = Clock::now();
  Outputs outputs = run_oracle(bench_, job_, workspace_, draw, job_.timeout_seconds);
  oracle_seconds_ = seconds_since(start);
  expect(std::move(outputs));
}

void Referee::expect(Outputs outputs) {
  if (draw_ == Draw::first) changed_an_output_ = false;
  for (const std::size_t buffer : workspace_.outputs()) {
    const Image& image = workspace_.images()[buffer];
    const Tensor& tensor = image.tensor();
    Pages& values = outputs.at(tensor.name);
    changed_an_output_ = changed_an_output_ || (is_float(tensor.dtype) && tensor.access == Access::out) ||
                         !std::ranges::equal(values.bytes(), widen(tensor.dtype, image.elements().bytes()).bytes());
    weak_references_.add(answers_.try_emplace(tensor.name, tensor, std::move(values)).first->second);
  }
}

void Referee::forget_outputs() {
  answers_.clear();
  rounding_.reset();
  rulings_.clear();
}

void Referee::adopt_outputs() {
  forget_outputs();
  expect(workspace_.read_outputs());
}

std::optional<Outputs> Referee::ask_reference(Patches patches) {
  const Patched patched(workspace_, patches);
  if (job_.reference == Reference::oracle) {
    try {
      return run_oracle(bench_, job_, workspace_, draw_, patience_for(oracle_seconds_, job_));
    } catch (const JudgeFailure&) {
      return std::nullopt;
    }
  }
  std::map<std::size_t, Pages> kept;
  for (const std::size_t buffer : workspace_.outputs()) kept[buffer] = Pages::copy_of(workspace_.device().read(buffer));
  std::optional<Outputs> outputs = ask_baseline_();
  for (const auto& [buffer, bytes] : kept) workspace_.device().write(buffer, bytes.bytes());
  return outputs;
}

std::optional<std::string> Referee::ask_check() { return run_check(bench_, job_, workspace_, draw_); }

const Ruling& Referee::rule() {
  std::vector<Dense> outputs;
  std::vector<std::uint64_t> fingerprint;
  for (const std::size_t buffer : workspace_.outputs()) {
    const auto bytes = outputs.emplace_back(workspace_.read(buffer)).bytes();
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    fingerprint.insert(fingerprint.end(), {hash.low64, hash.high64});
  }
  if (const auto known = rulings_.find(fingerprint); known != rulings_.end()) return known->second;
  return rulings_[fingerprint] = rule_afresh(outputs);
}

Ruling Referee::rule_afresh(const std::vector<Dense>& outputs) {
  Ruling ruling;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = workspace_.images()[workspace_.outputs()[i]].tensor();
    const auto bytes = outputs[i].bytes();
    OutputFigures& figures = ruling.outputs.emplace_back(
        OutputFigures{.name = tensor.name, .elements = tensor.elements(), .sha256 = sha256(bytes)});
    if (const auto expected = answers_.find(tensor.name); expected != answers_.end())
      compare(expected->second, bytes, figures, ruling);
  }
  ruling.output_sha256 = combined_sha256(ruling.outputs);
  if (job_.reference == Reference::check && job_.judge) ruling.objection = ask_check();
  return ruling;
}

void Referee::compare(const Expected& expected, std::span<const std::byte> dense, OutputFigures& figures,
                      Ruling& ruling) {
  Difference difference = expected.compare(dense);
  const bool may_be_rounding = is_float(expected.tensor().dtype) && std::isfinite(difference.max_abs_error);
  if (difference.count > 0 && may_be_rounding && !rounding_) {
    rounding_.emplace(answers_, variations_, [this](Patches patches) { return ask_reference(std::move(patches)); })
        .allow_for_chance(answers_);
    difference = expected.compare(dense);
  }
  figures.max_abs_error = difference.max_abs_error;
  figures.rms_error =
      std::sqrt(difference.squared_error / static_cast<double>(std::max<std::size_t>(figures.elements, 1)));
  figures.atol = expected.largest_atol();
  figures.rtol = expected.tensor().rtol;
  if (difference.count == 0) return;
  auto rounding = may_be_rounding
                      ? rounding_->explain(expected, difference, dense, job_.entrants.at(0).descriptor.launch)
                      : std::nullopt;
  // An output that is plainly wrong matters more than one that rounding explains.
  if (ruling.objection && (rounding || !ruling.rounding)) return;
  ruling.objection = expected.describe(difference, dense, workspace_.paint());
  ruling.rounding = std::move(rounding);
}

double Referee::least_atol() {
  double least = 0;
  for (const std::size_t buffer : workspace_.outputs()) {
    const Tensor& tensor = workspace_.images()[buffer].tensor();
    if (const auto expected = answers_.find(tensor.name); expected != answers_.end() && is_float(tensor.dtype))
      least = std::max(least, expected->second.least_atol(workspace_.read(buffer).bytes()));
  }
  return least;
}

std::vector<Warning> Referee::warnings() const {
  std::vector<Warning> warnings = weak_references_.warnings();
  if (!changed_an_output_) {
    warnings.push_back({WarningKind::no_output_changed,
                        job_.reference == Reference::oracle
                            ? "the oracle changed no output; an oracle writes its outputs in place"
                            : "the baseline changed no output, and there is no oracle to say that it should not"});
  }
  return warnings;
}

}  // namespace ksweep
