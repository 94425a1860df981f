// JUnit's XML, with a test for each result. It has a failure or an error exactly when the exit status is 1.
#include <fmt/core.h>

#include <map>

#include "common/base/text.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/spool.h"

namespace ksweep {
namespace {

std::string xml_text(std::string_view raw) {
  std::string out = one_line(raw, SIZE_MAX);
  for (const auto& [part, by] : {std::pair{"&", "&amp;"},
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\"", "&quot;"},
                                 {"\xEF\xBF\xBE", " "},
                                 {"\xEF\xBF\xBF", " "}})
    out = replaced(std::move(out), part, by);
  return out;
}

std::string remarks(const ResultRow& result) {
  std::string lines;
  for (const std::string& remark : remarks_on(result)) lines += xml_text(remark) + '\n';
  return lines;
}

class Junit final : public Sink {
 public:
  explicit Junit(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const ResultRow& row : rows.results) {
      std::string outcome = row.ok ? regression(rows, row) : failure(row);
      if (const std::string said = remarks(row); !said.empty()) outcome += "<system-out>" + said + "</system-out>";
      const std::string& device = row.device;
      const double seconds = row.seconds;
      cases_.add(fmt::format("    <testcase classname=\"{}.{}\" name=\"{}{}\" time=\"{:.3f}\"{}\n", xml_text(row.model),
                             xml_text(row.spec), xml_text(name_of_result(row, row.variant)),
                             !row.source.empty() && !device.empty() ? xml_text(", " + device) : "", seconds,
                             outcome.empty() ? "/>" : ">" + outcome + "</testcase>"));
      ++tests_;
      seconds_ += seconds;
    }
  }

  void finish(const Report& head) override {
    for (const DisagreementRow& row : head.all_disagreements()) {
      cases_.add(fmt::format("    <testcase classname=\"disagreements.{}\" name=\"{}: {}\">{}</testcase>\n",
                             xml_text(name_of(row.kind)), xml_text(row.model),
                             xml_text(name_of_result(row, row.variant)),
                             element("skipped", "disagreement", row.reason)));
      ++tests_;
    }
    const std::string counts = fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests_,
                                           outcomes_["failure"], outcomes_["error"], outcomes_["skipped"], seconds_);
    write_(
        fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ksweep\" {0}>\n  <testsuite "
                    "name=\"{1}\" {0}>\n",
                    counts, xml_text(head.name())));
    cases_.write_to(write_);
    write_("  </testsuite>\n</testsuites>\n");
  }

 private:
  std::string element(const char* name, std::string_view type, const std::string& message) {
    ++outcomes_[name];
    return fmt::format(R"(<{0} type="{1}" message="{2}">{2}</{0}>)", name, xml_text(type), xml_text(message));
  }

  std::string failure(const ResultRow& row) {
    const std::string_view status = name_of(row.status);
    const bool is_known = row.against && !row.against->new_failure;
    return element(is_known                        ? "skipped"
                   : row.status == Status::not_run ? "error"
                                                   : "failure",
                   status, (is_known ? "it was not ok before either: " : "") + row.reason);
  }

  std::string regression(const CaseRows& rows, const ResultRow& result) {
    for (const TimingRow* timing : result.timings_by_preference()) {
      const ComparisonRow* row = comparison_of(rows, result, timing->mode, /*is_to_previous=*/true);
      if (row != nullptr && row->is_regression())
        return element("failure", "slower",
                       fmt::format("{:.3f} times its previous time, in {}",
                                   row->has_shortcut() ? row->new_inputs->ratio : row->median, name_of(row->mode)));
    }
    return "";
  }

  Write write_;
  Spool cases_;
  std::map<std::string, std::uint64_t> outcomes_;
  std::uint64_t tests_ = 0;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Sink> junit_export(const Write& write) { return std::make_unique<Junit>(write); }

}  // namespace ksweep
