#include "coordinator/folder/sweep_report.h"

#include <future>
#include <mutex>
#include <thread>

#include "common/codec/stored_json.h"
#include "common/codec/wire.h"
#include "coordinator/folder/derived_files.h"
#include "coordinator/folder/draft.h"
#include "coordinator/formats/content_hash.h"
#include "coordinator/results/paths.h"
#include "coordinator/results/stored_cases.h"

namespace ksweep {
namespace {

// Each batch has a thread. It derives its rows and hashes its evidence beside the others, and waits for its turn to
// pass the rows on.
class ReportPass {
 public:
  ReportPass(Archive& archive, const Snapshot& snapshot, ReportBuilder& builder, Sink& sink, fs::path folder,
             bool with_hash)
      : archive_(archive),
        snapshot_(snapshot),
        sweep_(snapshot.sweep),
        builder_(builder),
        sink_(sink),
        folder_(std::move(folder)),
        is_hashed_(with_hash || !folder_.empty()) {
    if (!folder_.empty()) files_.emplace(folder_);
  }

  Report run() {
    Index index{.evidence = pass_cases()};
    for (const auto& blob : builder_.blobs()) {
      index.files.push_back(blob.first);
      if (files_) write_in_pieces(folder_ / blob.first, [&](const Write& write) { write(archive_.blob(blob.second)); });
    }
    for (const auto& [model, target] : surveyed_) index.files.push_back(survey_path(model, target));
    Report head = builder_.head(is_hashed_ ? content_sha256(index) : Digest{});
    if (files_) {
      write_index(folder_, index);
      files_->finish(head);
    }
    return head;
  }

 private:
  std::vector<FileHash> pass_cases() {
    const std::size_t at_once = std::clamp(std::thread::hardware_concurrency() + 1, 2U, 8U);
    std::vector<FileHash> hashes;
    if (is_hashed_) hashes.push_back(write_evidence(kSweepPath, sweep_));
    StoredCases stored(archive_, snapshot_);
    std::deque<std::future<std::vector<FileHash>>> working;
    const auto collect = [&] {
      std::ranges::move(working.front().get(), std::back_inserter(hashes));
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
    return hashes;
  }

  // If it throws, `done` is broken, and so are the later ones.
  std::vector<FileHash> pass_batch(std::size_t batch, std::vector<StoredCase> stored, std::future<void> turn,
                                   std::promise<void> done) {
    CasesFile file;
    for (StoredCase& one : stored) file.cases.push_back(evidence_of(std::move(one), sweep_.id));
    std::deque<CaseFigures> figures;
    std::vector<CaseRows> rows;
    rows.reserve(file.cases.size());
    for (const CaseEvidence& evidence : file.cases)
      rows.push_back(rows_of(sweep_, figures.emplace_back(sweep_, evidence)));

    if (turn.valid()) turn.get();
    std::vector<const CaseHeat*> new_heats;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      builder_.add(figures[i], rows[i]);
      sink_.add(rows[i]);
      if (files_) files_->add(rows[i]);
      if (!is_hashed_) continue;
      surveyed_.insert({file.cases[i].planned.model, file.cases[i].planned.target.text()});
      for (const CaseHeat& heat : figures[i].results().record().heats) {
        if (heat.result && heats_.insert(heat.key).second) new_heats.push_back(&heat);
      }
    }
    done.set_value();
    return is_hashed_ ? write_batch(batch, file, new_heats) : std::vector<FileHash>();
  }

  // Heats go to files of their own, which cases may share.
  std::vector<FileHash> write_batch(std::size_t batch, CasesFile& file, const std::vector<const CaseHeat*>& new_heats) {
    std::vector<FileHash> hashes;
    hashes.reserve(new_heats.size() + 1);
    for (const CaseHeat* heat : new_heats) hashes.push_back(write_evidence(heat_path(heat->key), heat->result));
    std::set<Digest> manifests;
    for (auto& [planned, record] : file.cases) {
      if (planned.reference_program) manifests.insert(planned.reference_program->manifest);
      if (!record) continue;
      for (const Build& build : record->builds) {
        for (const StepBuild& step : build.steps) manifests.insert(step.manifest);
      }
      fold(*record, planned);
      for (CaseHeat& heat : record->heats) heat.result.reset();
    }
    manifests.erase(Digest{});
    for (const Digest& manifest : manifests) {
      const std::scoped_lock lock(reading_);
      file.sources.push_back({manifest, decode<Manifest>(archive_.blob(manifest)).files});
    }
    hashes.push_back(write_evidence(cases_path(batch), file));
    return hashes;
  }

  template <class T>
  FileHash write_evidence(const std::string& path, const T& content) const {
    if (files_) write_in_pieces(folder_ / path, [&](const Write& write) { write(json_text(content) + '\n'); });
    return {path, content_sha256(content)};
  }

  Archive& archive_;
  std::mutex reading_;  // of the archive
  const Snapshot& snapshot_;
  const StoredSweep& sweep_;
  ReportBuilder& builder_;
  Sink& sink_;
  fs::path folder_;
  bool is_hashed_;
  std::optional<DerivedFiles> files_;
  std::unordered_set<Digest> heats_;
  std::set<std::pair<std::string, std::string>> surveyed_;
};

}  // namespace

Report SweepReport::make(Sink& sink, const fs::path& folder, bool with_hash) {
  std::optional<ReportDraft> draft;
  if (!folder.empty()) draft.emplace(folder);
  Report head = ReportPass(archive_, snapshot_, builder_, sink, draft ? draft->path() : folder, with_hash).run();
  if (draft) draft->commit();
  draft.reset();
  sink.finish(head);
  return head;
}

Report whole_report(Archive& archive, const Snapshot& snapshot) {
  Excerpt all(SIZE_MAX);
  SweepReport(archive, snapshot).make(all, {}, /*with_hash=*/true);
  return all.report();
}

Report export_sweep(Archive& archive, const Snapshot& snapshot, Format format, const Write& write,
                    const fs::path& folder) {
  SweepReport report(archive, snapshot);
  const auto sink = make_export(format, write, folder, [&](const std::string& path) { return report.log(path); });
  return report.make(*sink, folder, /*with_hash=*/format == Format::json);
}

}  // namespace ksweep
