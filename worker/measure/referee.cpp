#include "worker/measure/referee.h"

#include <xxhash.h>

#include <algorithm>

#include "common/text.h"
#include "worker/measure/oracle.h"

namespace ksweep {

void Referee::fill_inputs(Draw draw) {
  workspace_.fill([&](const Tensor& tensor) { return generate(tensor, job_.seed, draw, bench_.blobs()); });
}

void Referee::draw_inputs(Draw draw) {
  draw_ = draw;
  forget_outputs();
  fill_inputs(draw);
  inputs_sha256_ = workspace_.inputs_sha256(/*on_device=*/false);
  if (job_.reference != Reference::oracle || !job_.judge) return;
  auto values = run_oracle(bench_, job_, *job_.judge, workspace_, draw);
  changed_an_output_ = false;
  for (const std::size_t buffer : workspace_.outputs()) {
    const Image& image = workspace_.images()[buffer];
    const Tensor& tensor = image.tensor();
    Pages& answer = values.at(tensor.name);
    changed_an_output_ = changed_an_output_ || (is_float(tensor.dtype) && tensor.access == Access::out) ||
                         !std::ranges::equal(answer.bytes(), widen(tensor.dtype, image.elements().bytes()).bytes());
    expect(buffer, std::move(answer));
  }
}

void Referee::expect(std::size_t buffer, Pages values) {
  expected_.insert_or_assign(buffer, Expected(workspace_.images()[buffer].tensor(), std::move(values)));
}

void Referee::forget_outputs() {
  expected_.clear();
  rulings_.clear();
}

void Referee::adopt_outputs() {
  forget_outputs();
  changed_an_output_ = false;
  for (const std::size_t buffer : workspace_.outputs()) {
    const Image& image = workspace_.images()[buffer];
    const Dense output = workspace_.read(buffer);
    expect(buffer, widen(image.tensor().dtype, output.bytes()));
    changed_an_output_ |= !std::ranges::equal(output.bytes(), image.elements().bytes());
  }
}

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
    const std::size_t buffer = workspace_.outputs()[i];
    const Tensor& tensor = workspace_.images()[buffer].tensor();
    const auto bytes = outputs[i].bytes();
    OutputFigures& figures = ruling.outputs.emplace_back(
        OutputFigures{.name = tensor.name, .elements = tensor.elements(), .sha256 = sha256(bytes)});
    const auto expected = expected_.find(buffer);
    if (expected == expected_.end()) continue;
    const Difference difference = expected->second.compare(bytes);
    figures.max_abs_error = difference.max_abs_error;
    figures.atol = expected->second.largest_atol();
    figures.rtol = tensor.rtol;
    if (difference.count > 0 && !ruling.objection)
      ruling.objection = expected->second.describe(difference, bytes, workspace_.paint());
  }
  ruling.output_sha256 = combined_sha256(ruling.outputs);
  if (job_.reference == Reference::check && job_.judge)
    ruling.objection = run_check(bench_, job_, *job_.judge, workspace_, draw_);
  return ruling;
}

std::vector<std::string> Referee::warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [buffer, expected] : expected_) {
    if (auto warning = expected.warning()) warnings.push_back(std::move(*warning));
  }
  if (!changed_an_output_) {
    warnings.emplace_back(job_.reference == Reference::oracle
                              ? "the oracle changed no output; an oracle writes its outputs in place"
                              : "the baseline changed no output, and there is no oracle to say that it should not");
  }
  return warnings;
}

}  // namespace ksweep
