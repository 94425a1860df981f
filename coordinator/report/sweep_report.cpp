#include "coordinator/report/sweep_report.h"

#include <future>
#include <unordered_set>

#include "common/wire.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/stored_cases.h"

namespace ksweep {
namespace {

// Each batch has a thread. It derives its rows and hashes its evidence beside the others, and waits for its turn to
// pass the rows on.
class ReportPass {
 public:
  ReportPass(Archive& archive, const Snapshot& snapshot, ReportBuilder& builder, Sink& sink, fs::path folder,
             bool with_seal)
      : archive_(archive),
        snapshot_(snapshot),
        sweep_(snapshot.sweep),
        builder_(builder),
        sink_(sink),
        folder_(std::move(folder)),
        is_sealed_(with_seal || !folder_.empty()) {
    if (!folder_.empty()) files_.emplace(folder_);
  }

  Json run() {
    Index index{.evidence = pass_cases()};
    for (const auto& blob : builder_.blobs()) {
      index.files.push_back(blob.first);
      if (files_) write_in_pieces(folder_ / blob.first, [&](const Write& write) { write(archive_.blob(blob.second)); });
    }
    for (const auto& [model, target] : surveyed_) index.files.push_back(survey_path(model, target));
    Json head = builder_.head(is_sealed_ ? content_sha256(index) : Digest{});
    if (files_) {
      write_index(folder_, index);
      files_->finish(head);
    }
    return head;
  }

 private:
  std::vector<Seal> pass_cases() {
    const std::size_t at_once = std::clamp(std::thread::hardware_concurrency() + 1, 2U, 8U);
    std::vector<Seal> seals;
    if (is_sealed_) seals.push_back(seal(kSweepPath, sweep_));
    StoredCases stored(archive_, snapshot_);
    std::deque<std::future<std::vector<Seal>>> working;
    const auto collect = [&] {
      std::ranges::move(working.front().get(), std::back_inserter(seals));
      working.pop_front();
    };
    std::future<void> turn;
    for (std::size_t batch = 0; batch < sweep_.plan.batches.size(); ++batch) {
      if (working.size() == at_once) collect();
      std::promise<void> done;
      std::future<void> before = std::exchange(turn, done.get_future());
      const std::scoped_lock lock(reading_);
      auto cases = stored.read_batch(batch);
      working.push_back(std::async(std::launch::async, &ReportPass::pass_batch, this, batch, std::move(cases),
                                   std::move(before), std::move(done)));
    }
    while (!working.empty()) collect();
    return seals;
  }

  // If it throws, `done` is broken, and so are the later ones.
  std::vector<Seal> pass_batch(std::size_t batch, std::vector<StoredCase> stored, std::future<void> turn,
                               std::promise<void> done) {
    CasesFile file;
    for (StoredCase& one : stored) file.cases.push_back(evidence_of(std::move(one), sweep_.id));
    std::deque<CaseFigures> figures;
    std::vector<CaseRows> rows;
    rows.reserve(file.cases.size());
    for (const CaseEvidence& evidence : file.cases)
      rows.push_back(rows_of(sweep_, figures.emplace_back(sweep_, evidence)));

    if (turn.valid()) turn.get();
    std::vector<const Bout*> new_heats;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      builder_.add(figures[i], rows[i]);
      sink_.add(rows[i]);
      if (files_) files_->add(rows[i]);
      if (!is_sealed_) continue;
      surveyed_.insert({file.cases[i].planned.model, file.cases[i].planned.target});
      for (const Bout& bout : figures[i].standing().record().bouts) {
        if (bout.ran && heats_.insert(bout.heat).second) new_heats.push_back(&bout);
      }
    }
    done.set_value();
    return is_sealed_ ? seal_batch(batch, file, new_heats) : std::vector<Seal>();
  }

  // Heats go to files of their own, which cases may share.
  std::vector<Seal> seal_batch(std::size_t batch, CasesFile& file, const std::vector<const Bout*>& new_heats) {
    std::vector<Seal> seals;
    seals.reserve(new_heats.size() + 1);
    for (const Bout* bout : new_heats) seals.push_back(seal(heat_path(bout->heat), bout->ran));
    std::set<Digest> manifests;
    for (auto& [planned, record] : file.cases) {
      if (planned.judge) manifests.insert(planned.judge->manifest);
      if (!record) continue;
      for (const Build& build : record->builds) manifests.insert(build.manifest);
      fold(*record, planned);
      for (Bout& bout : record->bouts) bout.ran.reset();
    }
    manifests.erase(Digest{});
    for (const Digest& manifest : manifests) {
      const std::scoped_lock lock(reading_);
      file.sources.push_back({manifest, decode<Manifest>(archive_.blob(manifest)).files});
    }
    seals.push_back(seal(cases_path(batch), file));
    return seals;
  }

  template <class T>
  Seal seal(const std::string& path, const T& content) const {
    if (files_) write_in_pieces(folder_ / path, [&](const Write& write) { write(dump(to_json(content)) + '\n'); });
    return {path, content_sha256(content)};
  }

  Archive& archive_;
  std::mutex reading_;  // of the archive
  const Snapshot& snapshot_;
  const StoredSweep& sweep_;
  ReportBuilder& builder_;
  Sink& sink_;
  fs::path folder_;
  bool is_sealed_;
  std::optional<DerivedFiles> files_;
  std::unordered_set<Digest> heats_;
  std::set<std::pair<std::string, std::string>> surveyed_;
};

}  // namespace

Json SweepReport::make(Sink& sink, const fs::path& folder, bool with_seal) {
  std::optional<ReportDraft> draft;
  if (!folder.empty()) draft.emplace(folder);
  Json head = ReportPass(archive_, snapshot_, builder_, sink, draft ? draft->path() : folder, with_seal).run();
  if (draft) draft->commit();
  draft.reset();
  sink.finish(head);
  return head;
}

}  // namespace ksweep
