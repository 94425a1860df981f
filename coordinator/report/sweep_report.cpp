#include "coordinator/report/sweep_report.h"

#include <future>
#include <unordered_set>

#include "common/wire.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/stored_cases.h"

namespace ksweep {
namespace {

// Hashes a sweep's evidence, and writes it unless the folder is empty. It works beside its caller, one batch behind.
class Sealer {
 public:
  Sealer(fs::path folder, const StoredSweep& sweep) : folder_(std::move(folder)) { seal(kSweepPath, to_json(sweep)); }

  void add(std::size_t batch, CasesFile file) {
    if (working_.valid()) working_.get();
    working_ = std::async(std::launch::async, [this, batch, file = std::move(file)]() mutable {
      for (auto& [planned, record] : file.cases) {
        if (record) move_heats_out(*record, planned);
      }
      seal(cases_path(batch), to_json(std::exchange(file, {})));
    });
  }

  Index finish() {
    if (working_.valid()) working_.get();
    return std::move(index_);
  }

 private:
  void seal(const std::string& path, const Json& json) {
    index_.evidence.push_back({path, content_sha256(json)});
    if (!folder_.empty()) write_in_pieces(folder_ / path, [&](const Write& write) { write(dump(json) + '\n'); });
  }

  // To files of their own, which cases may share.
  void move_heats_out(CaseRecord& record, const Case& planned) {
    for (const Bout& bout : record.bouts) {
      if (bout.ran && heats_.insert(bout.heat).second) seal(heat_path(bout.heat), to_json(*bout.ran));
    }
    fold(record, planned);
    for (Bout& bout : record.bouts) bout.ran.reset();
  }

  fs::path folder_;
  Index index_;
  std::unordered_set<Digest> heats_;
  std::future<void> working_;  // last, since it uses the others
};

std::vector<Sources> sources_of(const std::vector<CaseEvidence>& cases, Archive& archive) {
  std::set<Digest> manifests;
  for (const auto& [planned, record] : cases) {
    if (planned.judge) manifests.insert(planned.judge->manifest);
    if (!record) continue;
    for (const Build& build : record->builds) manifests.insert(build.manifest);
  }
  manifests.erase(Digest{});
  std::vector<Sources> sources;
  sources.reserve(manifests.size());
  for (const Digest& manifest : manifests)
    sources.push_back({manifest, decode<Manifest>(archive.blob(manifest)).files});
  return sources;
}

}  // namespace

Json SweepReport::make(Sink& sink, const fs::path& folder, bool with_seal) {
  const StoredSweep& sweep = snapshot_.sweep;
  std::optional<DerivedFiles> files;
  std::optional<Sealer> sealer;
  if (!folder.empty()) {
    remove_report(folder);
    files.emplace(folder);
  }
  if (files || with_seal) sealer.emplace(folder, sweep);

  std::set<std::pair<std::string, std::string>> surveyed;
  StoredCases stored(archive_, snapshot_);
  for (std::size_t batch = 0; batch < sweep.plan.batches.size(); ++batch) {
    CasesFile file;
    stored.read_batch(batch, [&](CaseEvidence evidence) {
      const CaseRows rows = builder_.add(CaseFigures(sweep, evidence));
      sink.add(rows);
      if (files) files->add(rows);
      if (!sealer) return;
      surveyed.insert({evidence.planned.model, evidence.planned.target});
      file.cases.push_back(std::move(evidence));
    });
    if (!sealer) continue;
    file.sources = sources_of(file.cases, archive_);
    sealer->add(batch, std::move(file));
  }

  Index index = sealer ? sealer->finish() : Index();
  for (const auto& blob : builder_.blobs()) {
    index.files.push_back(blob.first);
    if (files) write_in_pieces(folder / blob.first, [&](const Write& write) { write(archive_.blob(blob.second)); });
  }
  for (const auto& [model, target] : surveyed) index.files.push_back(survey_path(model, target));
  Json head = builder_.head(sealer ? content_sha256(index) : Digest{});
  if (files) {
    write_index(folder, index);
    files->finish(head);
  }
  sink.finish(head);
  return head;
}

}  // namespace ksweep
