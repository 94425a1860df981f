#include "coordinator/export/export.h"

#include "common/text.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/report_json.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/summary.h"
#include "coordinator/report/sweep_report.h"

namespace ksweep {
namespace {

class ForPeople final : public Excerpt {
 public:
  using Render = std::function<std::string(const Json&)>;

  ForPeople(Write write, Render render) : write_(std::move(write)), render_(std::move(render)) {}

  void finish(const Json& head) override {
    Excerpt::finish(head);
    write_(render_(report()));
  }

 private:
  Write write_;
  Render render_;
};

class BestParams final : public Sink {
 public:
  explicit BestParams(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const Json& row : rows.tuning) {
      if (row.at("best").is_null()) continue;
      Json& entry = entries_.emplace_back(picked(row, kCaseKeys));
      entry["device"] = row.at("device");
      entry["params"] = row["best"];
      for (const char* key : {"ratio", "verdict"}) entry[key] = row.at(key);
    }
  }

  void finish(const Json& /*head*/) override {
    write_(format_report({{"schema_version", kReportVersion}, {"best", std::move(entries_)}}));
  }

 private:
  Write write_;
  Json::array_t entries_;
};

}  // namespace

std::unique_ptr<Sink> make_export(Format format, const Write& write, const fs::path& folder, const ReadLog& read_log) {
  switch (format) {
    case Format::json: return std::make_unique<ReportJson>(write);
    case Format::best: return std::make_unique<BestParams>(write);
    case Format::csv: return csv_export(write);
    case Format::junit: return junit_export(write);
    case Format::gbench: return gbench_export(write);
    case Format::t4: return t4_export(write);
    case Format::markdown: return std::make_unique<ForPeople>(write, markdown_of);
    case Format::html:
      return std::make_unique<ForPeople>(write,
                                         [read_log](const Json& report) { return report_page(report, read_log); });
    case Format::text: break;
  }
  return std::make_unique<ForPeople>(
      write, [folder](const Json& report) { return printable_lines(summarize(report, folder)); });
}

Json export_sweep(Archive& archive, const Snapshot& snapshot, Format format, const Write& write,
                  const fs::path& folder) {
  SweepReport report(archive, snapshot);
  const auto sink = make_export(format, write, folder, [&](const std::string& path) { return report.log(path); });
  return report.make(*sink, folder, /*with_seal=*/format == Format::json);
}

const Json* comparison_of(const CaseRows& rows, const Json& result, const std::string& mode, bool is_to_previous) {
  const std::string& variant = text(result, "variant");
  for (const Json& row : rows.comparisons) {
    if (text(row, "candidate") == variant && text(row, "mode") == mode && row.at("device") == result.at("device") &&
        (text(row, "baseline") == "previous") == is_to_previous &&
        row.value("source", "") == result.value("source", ""))
      return &row;
  }
  return nullptr;
}

}  // namespace ksweep
