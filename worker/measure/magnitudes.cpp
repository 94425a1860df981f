#include "worker/measure/magnitudes.h"

namespace ksweep {
namespace {

constexpr double kGross = 100;  // times the tolerance

// Passes all but gross errors, and anything in a row whose right values the dtype cannot hold.
Expected gross_errors_of(const Expected& ordinary, Pages values, bool is_tiny) {
  Tensor tensor = ordinary.tensor();
  tensor.rtol = kGross * std::max(tensor.rtol, default_rtol(tensor.dtype));
  const std::optional<double> stated_atol = std::exchange(tensor.atol, std::nullopt);
  const FloatLimits limits = limits_of(tensor.dtype);
  Expected expected(std::move(tensor), std::move(values));
  // An error that ordinary outputs may have is not gross just because a function, such as exp, has saturated.
  double atol = is_tiny ? 0 : ordinary.largest_atol();
  if (const double before = ordinary.largest_size(); stated_atol)
    atol = *stated_atol * std::max(1.0, before > 0 ? expected.largest_size() / before : 1);
  for (std::size_t row = 0; row < expected.rows(); ++row) {
    const bool fits = expected.is_finite(row) && expected.row_size(row) <= limits.largest;
    expected.raise_atol(row, fits ? kGross * std::max(atol, limits.least_normal) : HUGE_VAL);
  }
  return expected;
}

// Checks outputs for the inputs that the workspace has while this lives.
class GrossErrors {
 public:
  GrossErrors(const HeatJob& job, Workspace& workspace, OutputChecker& checker, Magnitude magnitude)
      : job_(job), workspace_(workspace), checker_(checker), magnitude_(magnitude) {}

  // Integers are left out: ties, which other magnitudes make common, give an index several right values.
  void expect(Outputs outputs) {
    for (const auto& [name, ordinary] : checker_.answers()) {
      if (is_float(ordinary.tensor().dtype))
        answers_.emplace(name, gross_errors_of(ordinary, std::move(outputs.at(name)), magnitude_.scale < 0));
    }
  }

  std::optional<std::string> mismatch() {
    if (job_.reference == ReferenceKind::check) return mismatch_by_check();
    for (const std::size_t buffer : workspace_.outputs()) {
      const auto expected = answers_.find(workspace_.images()[buffer].tensor().name);
      if (expected == answers_.end()) continue;
      const Dense output = workspace_.read(buffer);
      Difference difference = expected->second.compare(output.bytes());
      if (difference.count > 0 && std::isfinite(difference.max_abs_error) && !std::exchange(knows_rounding_, true)) {
        allow_for_rounding();
        difference = expected->second.compare(output.bytes());
      }
      if (difference.count > 0 && !are_near_ties(difference, expected->second))
        return expected->second.describe(difference, output.bytes(), workspace_.pattern());
    }
    return std::nullopt;
  }

 private:
  // A shift costs the inputs their low bits, so a few comparisons, as with a row's mean, may rightly go the other way.
  bool are_near_ties(const Difference& difference, const Expected& expected) const {
    constexpr std::size_t kOneIn = 500;
    return magnitude_.shift != 0 && std::isfinite(difference.max_abs_error) &&
           difference.count * kOneIn <= expected.values().size();
  }

  // Far from zero, many problems are ill-conditioned for every kernel.
  void allow_for_rounding() {
    const Rounding rounding(answers_, checker_.variations(),
                            [this](Patches patches) { return checker_.ask_reference(std::move(patches)); });
    for (auto& [name, expected] : answers_) {
      for (std::size_t row = 0; row < expected.rows(); ++row)
        expected.raise_atol(row, expected.tensor().rtol / kGross * rounding.uncancelled_size(name, row));
    }
  }

  // A check's own tolerances are made for ordinary inputs, so it is asked only about a NaN.
  std::optional<std::string> mismatch_by_check() {
    const Outputs outputs = workspace_.read_outputs();
    const auto has_nan = [&](std::size_t buffer) {
      const Tensor& tensor = workspace_.images()[buffer].tensor();
      return is_float(tensor.dtype) && extent_of(outputs.at(tensor.name).doubles()).has_nan;
    };
    try {
      const auto refusal = std::ranges::any_of(workspace_.outputs(), has_nan) ? checker_.ask_check() : std::nullopt;
      return refusal ? std::optional("it gave a NaN, and " + *refusal) : std::nullopt;
    } catch (const ReferenceFailure&) {
      return std::nullopt;
    }
  }

  const HeatJob& job_;
  Workspace& workspace_;
  OutputChecker& checker_;
  Magnitude magnitude_;
  Answers answers_;
  bool knows_rounding_ = false;
};

// Takes the variants that get a warning out of `left`. Calls `after_run` while each one's outputs are on the device.
void try_magnitude(const HeatJob& job, Workspace& workspace, OutputChecker& checker, Magnitude magnitude,
                   bool are_whole, std::vector<VariantRun*>& left, const std::function<void()>& after_run) {
  if (std::ranges::all_of(left, &VariantRun::is_reference)) return;
  Patches patches = checker.variations().rescaled(magnitude, are_whole);
  const Patched patched(workspace, patches);
  GrossErrors errors(job, workspace, checker, magnitude);
  if (job.reference == ReferenceKind::oracle) {
    std::optional<Outputs> outputs = checker.ask_reference();
    if (!outputs) return;
    errors.expect(std::move(*outputs));
  }
  const std::string occasion = fmt::format("with {}, ", checker.variations().describe(magnitude));
  std::erase_if(left, [&](VariantRun* run) {
    return !run->try_other_inputs(occasion, [&]() -> std::optional<std::string> {
      after_run();
      if (!run->is_reference()) return errors.mismatch();
      errors.expect(workspace.read_outputs());
      return std::nullopt;
    });
  });
}

}  // namespace

void try_other_magnitudes(const HeatJob& job, Workspace& workspace, OutputChecker& checker,
                          std::vector<VariantRun>& runs, double spare_bytes) {
  if (!checker.variations().has_random_floats()) return;
  checker.drop_answer_values();
  std::vector<VariantRun*> left;  // without a warning so far, the reference first
  for (VariantRun& run : runs) {
    if (!run.alive()) continue;
    run.note(Variation::other_magnitudes);
    left.insert(run.is_reference() ? left.begin() : left.end(), &run);
  }
  const auto rest = static_cast<double>(checker.variations().bytes_beyond_parts());
  bool are_whole = false;
  try_magnitude(job, workspace, checker, {.shift = 1}, /*are_whole=*/false, left,
                [&] { are_whole = are_whole || (rest > 0 && rest <= spare_bytes && checker.has_seen_outputs()); });
  for (const Magnitude magnitude : {Magnitude{.shift = 1}, {.shift = -1}, {.scale = 1}, {.scale = -1}}) {
    if (are_whole || magnitude.shift != 1) try_magnitude(job, workspace, checker, magnitude, are_whole, left, [] {});
  }
}

}  // namespace ksweep
