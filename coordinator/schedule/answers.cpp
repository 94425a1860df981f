#include "coordinator/schedule/answers.h"

#include <algorithm>
#include <set>

#include "common/base/limits.h"
#include "common/base/templates.h"

namespace ksweep {
namespace {

bool is_narrowed(const Digest& narrow, const Digest& wide, SchedulerStore& store) {
  if (narrow == wide) return true;
  try {
    std::set<std::pair<std::string, Digest>> sent;
    for (SourceFile& file : store.manifest(wide).files) sent.emplace(std::move(file.path), file.sha256);
    return std::ranges::all_of(store.manifest(narrow).files,
                               [&](const SourceFile& file) { return sent.contains({file.path, file.sha256}); });
  } catch (const Error&) {
    return false;
  }
}

bool is_extension(const std::string& text) {
  constexpr std::size_t kLongest = 16;
  return text.size() <= kLongest && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
}

// Whether a variant names only the tensors that it has, and the files that came with the request or with the trace.
bool is_sound(const Variant& variant, const Trace& trace, const BuildRequest& request, SchedulerStore& store) {
  const auto is_sent = [&](const Digest& blob) { return !blob || std::ranges::count(trace.blobs, blob) > 0; };
  std::vector<Tensor> tensors = request.launch.tensors;
  for (const Tensor& tensor : variant.tensors) {
    if (tensor.access != Access::scratch || tensor.init != Init() || !tensor.strides.empty()) return false;
    tensors.push_back(tensor);
  }
  for (const auto& [kind, program, launch, params] : variant.steps) {
    for (const Arg& arg : launch.args) {
      if (arg.kind == ArgKind::tensor ? find_tensor(tensors, arg.tensor) == nullptr : arg.view.has_value())
        return false;
    }
    if (kind != StepKind::launch || program.manifest == request.program.manifest) continue;
    if (!is_sent(program.manifest)) return false;
    const std::vector<SourceFile> own = store.manifest(request.program.manifest).files;
    for (const SourceFile& file : store.manifest(program.manifest).files) {
      if (!is_sent(file.sha256) && std::ranges::count(own, file.sha256, &SourceFile::sha256) == 0) return false;
    }
  }
  return variant.trace_failure ? is_sent(variant.trace_failure->log) : !variant.steps.empty();
}

bool is_sound(const Trace& trace, const BuildRequest& request, SchedulerStore& store) {
  try {
    const auto is_sound_config = [&](const Point& config) {
      return config.race < trace.autotuners.size() && is_sound(config.variant, trace, request, store);
    };
    return is_sound(trace.variant, trace, request, store) && std::ranges::all_of(trace.configs, is_sound_config);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::vector<Digest> readable_for(const Job& job, SchedulerStore& store) {
  auto [manifests, blobs] = inputs_of(job);
  for (const Digest& manifest : manifests) {
    blobs.push_back(manifest);
    for (const SourceFile& file : store.manifest(manifest).files) blobs.push_back(file.sha256);
  }
  std::ranges::sort(blobs);
  return blobs;
}

bool answers(const Answer& answer, const Job& job, SchedulerStore& store) {
  if (answer.index() != job.index() + 1) return false;
  return std::visit(
      Overloaded{
          [&](const ProbeJob& probe) {
            return std::ranges::equal(std::get<Probed>(answer).capabilities, probe.needs, {}, &Capability::need);
          },
          [&](const ResolveJob& resolve) {
            return std::ranges::equal(
                std::get<Resolved>(answer).resolutions, resolve.requests,
                [&](const Resolution& resolution, const BuildRequest& request) {
                  if (resolution.failure) return true;
                  if (request.trace || resolution.trace)
                    return request.trace && resolution.trace && is_sound(*resolution.trace, request, store);
                  return (resolution.unit.toolchain == resolve.toolchain.identity &&
                          is_narrowed(resolution.unit.program.manifest, request.program.manifest, store));
                });
          },
          [&](const CompileJob& compile) {
            const auto& compiled = std::get<Compiled>(answer);
            if (!compiled.failure && !compiled.object) {
              const bool is_unfit = compile.most_shared_bytes > 0 &&
                                    amount_of(compiled.resources, "shared_bytes") > compile.most_shared_bytes;
              return compiled.info.triton && compiled.scratch.empty() && (compile.stops_at_fit || is_unfit);
            }
            return compiled.failure || (is_extension(compiled.extension) &&
                                        std::ranges::none_of(compiled.scratch, [](const Tensor& tensor) {
                                          return static_cast<bool>(tensor.init.file);
                                        }));
          },
          [&](const ScanJob&) { return std::get<Scanned>(answer).output.size() <= limits::kScanOutputBytes; },
          [&](const HeatJob& heat) {
            return std::ranges::equal(std::get<HeatEvidence>(answer).variants, heat.variants, {},
                                      &VariantEvidence::variant);
          },
      },
      job);
}

}  // namespace ksweep
