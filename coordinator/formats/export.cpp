#include "coordinator/formats/export.h"

#include "common/base/text.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/formats/summary.h"
#include "coordinator/results/excerpt.h"

namespace ksweep {
namespace {

// A format that shows an excerpt, and so can be made in one piece.
class ForPeople final : public Excerpt {
 public:
  using Render = std::function<std::string(const Report&)>;
  ForPeople(Write write, Render render) : write_(std::move(write)), render_(std::move(render)) {}

  void finish(const Report& head) override {
    Excerpt::finish(head);
    write_(render_(report()));
  }

 private:
  Write write_;
  Render render_;
};

}  // namespace

std::unique_ptr<Sink> make_export(Format format, const Write& write, const fs::path& folder, const ReadLog& read_log) {
  switch (format) {
    case Format::json: return std::make_unique<ReportJson>(write);
    case Format::best: return best_export(write);
    case Format::triton: return triton_export(write);
    case Format::csv: return csv_export(write);
    case Format::junit: return junit_export(write);
    case Format::gbench: return gbench_export(write);
    case Format::t4: return t4_export(write);
    case Format::kernelbench: return kernelbench_export(write);
    case Format::flashinfer: return flashinfer_export(write);
    case Format::markdown: return std::make_unique<ForPeople>(write, markdown_of);
    case Format::html:
      return std::make_unique<ForPeople>(write,
                                         [read_log](const Report& report) { return report_page(report, read_log); });
    case Format::text: break;
  }
  return std::make_unique<ForPeople>(
      write, [folder](const Report& report) { return printable_lines(summarize(report, folder)); });
}

const ComparisonRow* comparison_of(const CaseRows& rows, const ResultRow& result, Mode mode, bool is_to_previous) {
  for (const ComparisonRow& row : rows.comparisons) {
    if (row.candidate == result.variant && row.mode == mode && row.device == result.device &&
        row.is_to_previous() == is_to_previous && row.source == result.source)
      return &row;
  }
  return nullptr;
}

}  // namespace ksweep
