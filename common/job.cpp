#include "common/job.h"

#include <algorithm>

namespace ksweep {
namespace {

void keep_distinct(std::vector<Digest>& digests) {
  std::erase(digests, Digest{});
  std::ranges::sort(digests);
  digests.erase(std::unique(digests.begin(), digests.end()), digests.end());
}

}  // namespace

const Digest& sources_of(const CompileJob& job) {
  return (job.unit.program.language == Language::triton ? job.example.program : job.unit.program).manifest;
}

JobInputs inputs_of(const Job& job) {
  JobInputs inputs;
  const auto add_data = [&](const Launch& launch) {
    for (const Tensor& tensor : launch.tensors) inputs.blobs.push_back(tensor.init.file);
  };
  if (const auto* resolve = std::get_if<ResolveJob>(&job)) {
    for (const BuildRequest& request : resolve->requests) inputs.manifests.push_back(request.program.manifest);
  } else if (const auto* compile = std::get_if<CompileJob>(&job)) {
    inputs.manifests.push_back(sources_of(*compile));
  } else if (const auto* scan = std::get_if<ScanJob>(&job)) {
    inputs = {{scan->scan.manifest}, {scan->object}};
  } else if (const auto* heat = std::get_if<HeatJob>(&job)) {
    for (const Entrant& entrant : heat->entrants) {
      inputs.blobs.push_back(entrant.descriptor.object);
      inputs.manifests.push_back(entrant.descriptor.sources);
      add_data(entrant.descriptor.launch);
    }
    if (heat->judge) {
      inputs.manifests.push_back(heat->judge->program.manifest);
      inputs.blobs.push_back(heat->judge->object);
      add_data(heat->judge->launch);
    }
  }
  keep_distinct(inputs.manifests);
  keep_distinct(inputs.blobs);
  return inputs;
}

bool has_failure(const Answer& answer) {
  const auto failed = [](const auto& part) { return part.failure.has_value(); };
  if (const auto* resolved = std::get_if<Resolved>(&answer)) return std::ranges::any_of(resolved->resolutions, failed);
  if (const auto* heat = std::get_if<HeatEvidence>(&answer)) return std::ranges::any_of(heat->entrants, failed);
  return std::holds_alternative<Compiled>(answer) && failed(std::get<Compiled>(answer));
}

std::vector<Digest> outputs_of(const Answer& answer) {
  std::vector<Digest> blobs;
  const auto add = [&](const Digest& blob, const std::optional<Failure>& failure) {
    blobs.push_back(blob);
    if (failure) blobs.push_back(failure->log);
  };
  if (const auto* resolved = std::get_if<Resolved>(&answer)) {
    for (const Resolution& resolution : resolved->resolutions)
      add(resolution.unit.program.manifest, resolution.failure);
  } else if (const auto* compiled = std::get_if<Compiled>(&answer)) {
    add(compiled->object, compiled->failure);
  } else if (const auto* heat = std::get_if<HeatEvidence>(&answer)) {
    for (const EntrantEvidence& entrant : heat->entrants) add(entrant.log, entrant.failure);
  } else if (const auto* scanned = std::get_if<Scanned>(&answer)) {
    add(scanned->log, scanned->failure);
  }
  keep_distinct(blobs);
  return blobs;
}

}  // namespace ksweep
