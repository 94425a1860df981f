#include "common/model/job.h"

#include <algorithm>
#include <functional>

#include "common/base/templates.h"

namespace ksweep {
namespace {

void keep_distinct(std::vector<Digest>& digests) {
  std::erase(digests, Digest{});
  std::ranges::sort(digests);
  digests.erase(std::unique(digests.begin(), digests.end()), digests.end());
}

}  // namespace

const std::vector<Need>& standard_needs() {
  static const std::vector<Need> needs = [] {
    std::vector<Need> all = {{std::nullopt, Target::example_of(TargetKind::cpu)}};
    for (const Language language : all_languages()) {
      for (const TargetKind kind : traits_of(language).targets) all.push_back({language, Target::example_of(kind)});
    }
    all.push_back({std::nullopt, Target::example_of(TargetKind::any_gpu)});
    return all;
  }();
  return needs;
}

const Digest& sources_of(const CompileJob& job) {
  const bool is_sliced = traits_of(job.unit.program.language).sources == SourceKind::python_slice;
  return (is_sliced ? job.example.program : job.unit.program).manifest;
}

std::uint64_t amount_of(const std::vector<Resource>& resources, std::string_view name) {
  const auto found = std::ranges::find(resources, name, &Resource::name);
  return found == resources.end() ? 0 : found->amount;
}

void keep_largest(std::vector<Resource>& resources, const std::vector<Resource>& others) {
  for (const Resource& other : others) {
    const auto known = std::ranges::find(resources, other.name, &Resource::name);
    if (known == resources.end()) {
      resources.push_back(other);
    } else {
      known->amount = std::max(known->amount, other.amount);
    }
  }
}

bool is_only_a_source(const HeatJob& job, const Tensor& tensor) {
  bool is_source = false;
  for (const HeatVariant& variant : job.variants) {
    for (const ExecutableStep& step : variant.executable.steps) {
      if (std::ranges::count(step.launch.args, tensor.name, &Arg::tensor) > 0) return false;
    }
    for (const Tensor& other : variant.executable.tensors) {
      if (std::ranges::count(other.init.pointers, tensor.name) > 0) return false;
      is_source |= other.is_computed_from(tensor.name);
    }
  }
  return is_source;
}

JobInputs inputs_of(const Job& job) {
  JobInputs inputs;
  const std::function<void(const std::vector<Tensor>&)> add_data = [&](const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) {
      (tensor.init.kind == InitKind::function ? inputs.manifests : inputs.blobs).push_back(tensor.init.file);
      add_data(tensor.init.sources);
    }
  };
  if (const auto* resolve = std::get_if<ResolveJob>(&job)) {
    for (const BuildRequest& request : resolve->requests) {
      inputs.manifests.push_back(request.program.manifest);
      add_data(request.launch.tensors);
    }
  } else if (const auto* compile = std::get_if<CompileJob>(&job)) {
    inputs.manifests.push_back(sources_of(*compile));
  } else if (const auto* scan = std::get_if<ScanJob>(&job)) {
    inputs = {{scan->scan.manifest}, {scan->object}};
  } else if (const auto* heat = std::get_if<HeatJob>(&job)) {
    for (const HeatVariant& variant : heat->variants) {
      for (const ExecutableStep& step : variant.executable.steps) {
        inputs.blobs.push_back(step.object);
        inputs.manifests.push_back(step.sources);
      }
      add_data(variant.executable.tensors);
    }
    for (const VariantSources& sources : heat->to_sanitize) {
      for (const Step& step : sources.steps) inputs.manifests.push_back(step.program.manifest);
    }
    if (heat->reference_program) {
      inputs.manifests.push_back(heat->reference_program->program.manifest);
      inputs.blobs.push_back(heat->reference_program->object);
      add_data(heat->reference_program->launch.tensors);
    }
  }
  keep_distinct(inputs.manifests);
  keep_distinct(inputs.blobs);
  return inputs;
}

bool asks_for_sandbox(const Job& job) {
  return std::visit(
      Overloaded{[](const ProbeJob&) { return false; }, [](const auto& other) { return other.is_confined; }}, job);
}

bool has_failure(const Answer& answer) {
  const auto failed = [](const auto& part) { return part.failure.has_value(); };
  if (const auto* resolved = std::get_if<Resolved>(&answer)) return std::ranges::any_of(resolved->resolutions, failed);
  if (const auto* heat = std::get_if<HeatEvidence>(&answer)) return std::ranges::any_of(heat->variants, failed);
  return std::holds_alternative<Compiled>(answer) && failed(std::get<Compiled>(answer));
}

std::vector<Digest> outputs_of(const Answer& answer) {
  std::vector<Digest> blobs;
  const auto add = [&](const Digest& blob, const std::optional<Failure>& failure) {
    blobs.push_back(blob);
    if (failure) blobs.push_back(failure->log);
  };
  if (const auto* resolved = std::get_if<Resolved>(&answer)) {
    for (const Resolution& resolution : resolved->resolutions) {
      add(resolution.unit.program.manifest, resolution.failure);
      if (resolution.trace) std::ranges::copy(resolution.trace->blobs, std::back_inserter(blobs));
    }
  } else if (const auto* compiled = std::get_if<Compiled>(&answer)) {
    add(compiled->object, compiled->failure);
    for (const KeptStage& stage : compiled->stages) blobs.push_back(stage.text);
  } else if (const auto* heat = std::get_if<HeatEvidence>(&answer)) {
    for (const VariantEvidence& variant : heat->variants) add(variant.log, variant.failure);
  } else if (const auto* scanned = std::get_if<Scanned>(&answer)) {
    add(scanned->log, scanned->failure);
  }
  keep_distinct(blobs);
  return blobs;
}

}  // namespace ksweep
