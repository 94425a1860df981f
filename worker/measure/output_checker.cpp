#include "worker/measure/output_checker.h"

#include <xxhash.h>

#include "worker/device/parallel.h"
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

double patience_for(double ordinary_seconds, const HeatJob& job) {
  return std::min(job.timeout_seconds, 10 + 200 * ordinary_seconds);
}

OutputChecker::OutputChecker(HeatHost& host, const HeatJob& job, Workspace& workspace, AskBaseline ask_baseline)
    : host_(host),
      job_(job),
      workspace_(workspace),
      ask_baseline_(std::move(ask_baseline)),
      variations_(workspace, job.seed, host.blobs()),
      weak_references_(coarsest_rtol(workspace)) {}

void OutputChecker::fill_inputs(Draw draw) {
  workspace_.fill([&](const Tensor& tensor, std::span<std::byte> dense) {
    generate(tensor, job_.seed, draw, host_.blobs(), dense);
  });
}

void OutputChecker::draw_inputs(Draw draw) {
  draw_ = draw;
  forget_outputs();
  fill_inputs(draw);
  inputs_sha256_ = workspace_.inputs_sha256(/*on_device=*/false);
  if (job_.reference != ReferenceKind::oracle || !job_.reference_program) return;
  const Stopwatch watch(host_);
  Outputs outputs = run_oracle(host_, job_, workspace_, draw, job_.timeout_seconds);
  oracle_seconds_ = watch.seconds();
  expect(std::move(outputs));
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
  rounding_.reset();
  results_.clear();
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
      return run_oracle(host_, job_, workspace_, draw_, patience_for(oracle_seconds_, job_));
    } catch (const ReferenceFailure&) {
      return std::nullopt;
    }
  }
  Patches kept;
  for (const std::size_t buffer : workspace_.outputs()) {
    for (const ByteRange& range : workspace_.images()[buffer].spec().ranges)
      kept.push_back({buffer, range.offset, Pages::copy_of(range.of(workspace_.device().read(buffer)))});
  }
  std::optional<Outputs> outputs = ask_baseline_();
  for (const Patch& part : kept) workspace_.device().write(part.buffer, part.offset, part.bytes.bytes());
  return outputs;
}

std::optional<std::string> OutputChecker::ask_check() { return run_check(host_, job_, workspace_, draw_); }

const CheckResult& OutputChecker::check() {
  std::vector<Dense> outputs;
  std::vector<std::uint64_t> fingerprint;
  for (const std::size_t buffer : workspace_.outputs()) {
    const auto bytes = outputs.emplace_back(workspace_.read(buffer)).bytes();
    const std::size_t start = fingerprint.size();
    fingerprint.resize(start + 2 * pieces_in(bytes.size(), kPieceBytes));
    const auto hash_piece = [&](std::size_t first, std::size_t length) {
      const XXH128_hash_t hash = XXH3_128bits(&bytes[first], length);
      std::memcpy(&fingerprint[start + 2 * (first / kPieceBytes)], &hash, sizeof hash);
    };
    for_each_piece(bytes.size(), hash_piece, kPieceBytes);
  }
  if (const auto known = results_.find(fingerprint); known != results_.end()) return known->second;
  return results_[fingerprint] = check_new_bits(outputs);
}

CheckResult OutputChecker::check_new_bits(const std::vector<Dense>& outputs) {
  CheckResult checked;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = workspace_.images()[workspace_.outputs()[i]].tensor();
    const auto bytes = outputs[i].bytes();
    OutputFigures& figures = checked.outputs.emplace_back(
        OutputFigures{.name = tensor.name, .elements = tensor.elements(), .sha256 = sha256(bytes)});
    if (const auto expected = answers_.find(tensor.name); expected != answers_.end())
      compare(expected->second, bytes, figures, checked);
  }
  checked.output_sha256 = combined_sha256(checked.outputs);
  if (job_.reference == ReferenceKind::check && job_.reference_program) checked.mismatch = ask_check();
  return checked;
}

void OutputChecker::compare(const Expected& expected, std::span<const std::byte> dense, OutputFigures& figures,
                            CheckResult& checked) {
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
