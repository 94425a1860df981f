// A comment for a pull request, in GitHub's Markdown.
#include <algorithm>

#include "common/text.h"
#include "coordinator/export/export.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/totals.h"

namespace ksweep {
namespace {

// In a code span nothing is markup, a link or a mention. Only a table's bar keeps its meaning there, and parsers differ
// on a backslash before it.
std::string code_span(const std::string& raw) {
  const std::string line = replaced(replaced(one_line(raw, 300), "\\|", "\\ |"), "|", "\\|");
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += '`';
  return line.empty() ? "" : fmt::format("{0} {1} {0}", fence, line);
}

// All tables together stay within the 65,536 characters of a comment.
class MarkdownTable {
 public:
  MarkdownTable(std::string_view title, const std::vector<std::string>& headings)
      : top_(fmt::format("\n### {}\n\n{}{}", title, line_of(headings), line_of({headings.size(), "---"}))) {}

  void add(const std::vector<std::string>& cells) {
    constexpr std::size_t kMostBytes = 8'500;
    if (rows_.size() < kMostBytes) {
      rows_ += line_of(cells);
    } else {
      ++left_out_;
    }
  }

  std::string text() const {
    if (rows_.empty()) return "";
    return top_ + rows_ + (left_out_ > 0 ? fmt::format("\nAnd {} more in the report.\n", left_out_) : "");
  }

 private:
  static std::string line_of(const std::vector<std::string>& cells) {
    std::string line = "|";
    for (const std::string& cell : cells) line += fmt::format(" {} |", cell);
    return line + '\n';
  }

  std::string top_;
  std::string rows_;
  std::size_t left_out_ = 0;
};

std::string name_span(const Json& row) { return code_span(text(row, "model") + ": " + name_of_result(row)); }

std::string failure_table(const Json& report) {
  MarkdownTable table("Failures", {"Result", "Status", "Reason"});
  for (const bool new_ones : {true, false}) {
    for (const Json& row : report.at("results")) {
      if (is_ok(row) || (member(member(row, "against"), "new_failure") == true) != new_ones) continue;
      table.add({name_span(row), code_span(text(row, "status")) + (new_ones ? " **new**" : ""),
                 code_span(text(row, "reason"))});
    }
  }
  return table.text();
}

// Those about a kernel first.
std::string warning_table(const Json& report) {
  std::vector<const Json*> rows;
  for (const Json& row : report.at("results")) {
    if (!row.at("warnings").empty()) rows.push_back(&row);
  }
  std::ranges::stable_partition(rows, [](const Json* row) {
    return std::ranges::any_of(member(*row, "warning_kinds"),
                               [](const Json& kind) { return is_about_kernel(from_json<WarningKind>(kind)); });
  });
  MarkdownTable table("Warnings", {"Result", "Warning"});
  for (const Json* row : rows) {
    for (const Json& warning : row->at("warnings")) table.add({name_span(*row), code_span(warning)});
  }
  return table.text();
}

// The slowest first, of those that are not the same.
std::string comparison_table(const Json& report) {
  std::vector<const Json*> rows;
  std::size_t unchanged = 0;
  for (const Json& row : report.at("comparisons")) {
    if (row.at("verdict") == "same" || row.at("verdict") == "identical") {
      ++unchanged;
    } else {
      rows.push_back(&row);
    }
  }
  std::ranges::stable_sort(rows, {}, [](const Json* row) {
    return std::tuple(!is_regression(*row), row->at("verdict") == "unsure", -row->at("median").get<double>());
  });
  MarkdownTable table("Times", {"Result", "Against", "Mode", "Ratio", "Interval", "Verdict"});
  for (const Json* row : rows) {
    std::vector<std::string> cells = {name_span(*row), code_span(text(*row, "baseline")),
                                      code_span(text(*row, "mode"))};
    append_comparison(cells, *row);
    cells.back() = is_regression(*row) ? "**regression**" : code_span(cells.back());
    table.add(cells);
  }
  return table.text() +
         (unchanged > 0 ? fmt::format("\n{} showed no difference.\n", counted(unchanged, "comparison")) : "");
}

std::string tuning_table(const Json& report) {
  MarkdownTable table("Tuning", {"Case", "Best", "Ratio", "Verdict"});
  for (const Json& row : report.at("tuning")) {
    table.add({code_span(fmt::format("{} / {} on {}", text(row, "kernel"), text(row, "scenario"), text(row, "target"))),
               code_span(dump(row.at("best"))),
               row.at("ratio").is_null() ? "" : fmt::format("{:.3f}", row["ratio"].get<double>()),
               code_span(text(row, "verdict"))});
  }
  return table.text();
}

std::string merge_tables(const Json& report) {
  MarkdownTable table("Disagreements", {"Result", "What"});
  for (const Json& row : member(report, "disagreements")) table.add({name_span(row), code_span(text(row, "reason"))});
  MarkdownTable sources("Sources with warnings", {"Source", "Warning"});
  for (const Json& row : member(report, "sources")) {
    if (!text(row, "warning").empty()) sources.add({code_span(text(row, "name")), code_span(text(row, "warning"))});
  }
  return table.text() + sources.text();
}

}  // namespace

std::string markdown_of(const Json& excerpt) {
  const auto count = [&](const char* group, const char* key) { return excerpt.at(group).at(key).get<std::size_t>(); };
  std::string out = fmt::format("## ksweep: {}\n\n{}; {}.\n", has_passed(excerpt) ? "passed" : "FAILED",
                                describe_outcome(excerpt), counted(count("counts", "code_objects"), "code object"));
  if (excerpt.contains("against")) {
    out +=
        fmt::format("Against the earlier report: {} and {}.\n", counted(count("against", "regressions"), "regression"),
                    counted(count("against", "new_failures"), "new failure"));
  }
  return out + describe_omissions(excerpt) + failure_table(excerpt) + merge_tables(excerpt) + warning_table(excerpt) +
         comparison_table(excerpt) + tuning_table(excerpt);
}

}  // namespace ksweep
