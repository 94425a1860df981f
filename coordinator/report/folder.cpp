#include "coordinator/report/folder.h"

#include <algorithm>

#include "common/wire.h"
#include "coordinator/report/report_builder.h"

namespace ksweep {
namespace {

// Writes a report's files, and lists them in its index.
class Folder {
 public:
  explicit Folder(fs::path root) : root_(std::move(root)) {
    if (root_.empty()) return;
    fs::remove(root_ / kReportPath);
    remove_listed_files();
    fs::create_directories(root_ / "objects");
  }

  void add_evidence(const std::string& path, const Json& json) {
    sealed_.push_back({{"path", path}, {"sha256", content_sha256(json).hex()}});
    write(path, [&] { return dump(json) + '\n'; });
  }

  template <class Content>
  void add(const std::string& path, Content content) {
    derived_.push_back(path);
    write(path, content);
  }

  // Returns the hash that covers all evidence.
  Digest close() {
    const Json index = {
        {"schema_version", kReportVersion}, {"evidence", std::move(sealed_)}, {"files", std::move(derived_)}};
    write(kIndexPath, [&] { return format_report(index); });
    return content_sha256(index);
  }

  template <class Content>
  void write(const std::string& path, Content content) const {
    if (root_.empty()) return;
    fs::create_directories((root_ / path).parent_path());
    write_file(root_ / path, content());
  }

 private:
  void remove_listed_files() const {
    if (!fs::exists(root_ / kIndexPath)) return;
    const Json index = Json::parse(read_file(root_ / kIndexPath), nullptr, /*allow_exceptions=*/false);
    for (const char* list : {"evidence", "files"}) {
      if (!index.contains(list)) continue;
      for (const Json& entry : index[list]) {
        const Json& name = entry.contains("path") ? entry["path"] : entry;
        const fs::path path = name.is_string() ? name.get<std::string>() : "";
        std::error_code ignored;
        if (path.has_filename() && path.is_relative() && std::ranges::count(path, "..") == 0)
          fs::remove(root_ / path, ignored);
      }
    }
  }

  fs::path root_;
  Json sealed_ = Json::array();
  Json derived_ = Json::array();
};

// To files of their own, which cases may share.
void move_heats_out(CaseRecord& record, const Case& planned, std::set<Digest>& written, Folder& files) {
  for (const Bout& bout : record.bouts) {
    if (bout.ran && written.insert(bout.heat).second) files.add_evidence(heat_path(bout.heat), to_json(*bout.ran));
  }
  fold(record, planned);
  for (Bout& bout : record.bouts) bout.ran.reset();
}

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

Json make_report(Archive& archive, const Snapshot& snapshot, const fs::path& folder) {
  Folder files(folder);
  ReportBuilder builder(snapshot.sweep);
  files.add_evidence(kSweepPath, to_json(snapshot.sweep));
  std::set<Digest> heats;
  StoredCases stored(archive, snapshot);
  for (std::size_t batch = 0; batch < snapshot.sweep.plan.batches.size(); ++batch) {
    CasesFile file;
    stored.read_batch(batch, [&](CaseEvidence evidence) {
      builder.add(CaseFigures(snapshot.sweep, evidence));
      if (evidence.record) move_heats_out(*evidence.record, evidence.planned, heats, files);
      file.cases.push_back(std::move(evidence));
    });
    file.sources = sources_of(file.cases, archive);
    files.add_evidence(cases_path(batch), to_json(file));
  }
  for (const auto& blob : builder.blobs()) files.add(blob.first, [&] { return archive.blob(blob.second); });
  for (const auto& survey : builder.surveys()) files.add(survey.first, [&] { return dump(survey.second, 2) + '\n'; });
  Json report = builder.finish(files.close());
  files.write(kReportPath, [&] { return format_report(report); });
  return report;
}

bool has_passed(const Json& report) {
  if (!report.contains("against")) return report.at("counts").at("failed") == 0;
  return report["against"].at("new_failures") == 0 && report["against"].at("regressions") == 0;
}

Json best_params(const Json& report) {
  Json entries = Json::array();
  for (const Json& row : report.at("tuning")) {
    if (row.at("best").is_null()) continue;
    Json& entry = entries.emplace_back();
    for (const char* key : {"model", "spec", "kernel", "scenario", "target", "device"}) entry[key] = row.at(key);
    entry["params"] = row["best"];
    for (const char* key : {"ratio", "verdict"}) entry[key] = row.at(key);
  }
  return {{"schema_version", kReportVersion}, {"best", std::move(entries)}};
}

std::string format_report(const Json& report) {
  std::string text = "{";
  for (const auto& [key, value] : report.get_ref<const Json::object_t&>()) {
    text += fmt::format("{}\n  {}: ", text.size() > 1 ? "," : "", dump(key));
    if (!value.is_structured() || value.empty()) {
      text += dump(value);
      continue;
    }
    text += value.is_array() ? '[' : '{';
    for (auto item = value.begin(); item != value.end(); ++item) {
      text += item == value.begin() ? "\n    " : ",\n    ";
      if (value.is_object()) text += dump(item.key()) + ": ";
      text += dump(*item);
    }
    text += value.is_array() ? "\n  ]" : "\n  }";
  }
  return text += "\n}\n";
}

}  // namespace ksweep
