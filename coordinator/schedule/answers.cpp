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
                  return resolution.failure ||
                         (resolution.unit.toolchain == resolve.toolchain.identity &&
                          is_narrowed(resolution.unit.program.manifest, request.program.manifest, store));
                });
          },
          [&](const CompileJob&) {
            const auto& compiled = std::get<Compiled>(answer);
            return compiled.failure || (compiled.object && is_extension(compiled.extension) &&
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
