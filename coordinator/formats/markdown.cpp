// A comment for a pull request, in GitHub's Markdown.
#include "common/base/text.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/inventory/space.h"
#include "coordinator/results/excerpt.h"

namespace ksweep {
namespace {

// In a code span nothing is markup, a link or a mention. Only a table's bar keeps its meaning there, and parsers differ
// on a backslash before it.
std::string code_span(std::string_view raw) {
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

std::string name_span(const CaseName& name, std::string_view variant) {
  return code_span(name.model + ": " + name_of_result(name, variant));
}

std::string failure_table(const Report& report) {
  MarkdownTable table("Failures", {"Result", "Status", "Reason"});
  for (const bool new_ones : {true, false}) {
    for (const ResultRow& row : report.results) {
      if (row.ok || (row.against && row.against->new_failure) != new_ones) continue;
      table.add({name_span(row, row.variant), code_span(name_of(row.status)) + (new_ones ? " **new**" : ""),
                 code_span(row.reason)});
    }
  }
  return table.text();
}

// Results with a warning about their kernel come first.
std::string warning_table(const Report& report) {
  MarkdownTable table("Warnings", {"Result", "Warning"});
  for (const bool about_kernel : {true, false}) {
    for (const ResultRow& row : report.results) {
      if (std::ranges::any_of(row.warning_kinds, is_about_kernel) != about_kernel) continue;
      for (const std::string& warning : row.warnings) table.add({name_span(row, row.variant), code_span(warning)});
    }
  }
  return table.text();
}

// Of the comparisons that found a difference or were unsure, the slowest first.
std::string comparison_table(const Report& report) {
  std::multimap<std::tuple<bool, bool, double>, const ComparisonRow*> rows;
  for (const ComparisonRow& row : report.comparisons) {
    if (row.verdict != Verdict::same && row.verdict != Verdict::identical)
      rows.emplace(std::tuple(!row.is_regression(), row.verdict == Verdict::unsure, -row.median), &row);
  }
  MarkdownTable table("Times", {"Result", "Against", "Mode", "Ratio", "Interval", "Verdict"});
  for (const auto& [order, row] : rows) {
    std::vector<std::string> cells = {name_span(*row, row->candidate), code_span(row->baseline),
                                      code_span(name_of(row->mode))};
    append_comparison(cells, *row);
    cells.back() = row->is_regression() ? "**regression**" : code_span(cells.back());
    table.add(cells);
  }
  const std::size_t unchanged = report.comparisons.size() - rows.size();
  return table.text() +
         (unchanged > 0 ? fmt::format("\n{} showed no difference.\n", counted(unchanged, "comparison")) : "");
}

std::string tuning_table(const Report& report) {
  MarkdownTable table("Tuning", {"Case", "Best", "Ratio", "Verdict"});
  for (const TuningRow& row : report.tuning) {
    table.add({code_span(name_of_result(row, "default")), code_span(row.best.empty() ? "none" : point_name(row.best)),
               format_number(row.ratio, 3), row.verdict ? code_span(name_of(*row.verdict)) : ""});
  }
  return table.text();
}

std::string merge_tables(const Report& report) {
  MarkdownTable table("Disagreements", {"Result", "What"});
  for (const DisagreementRow& row : report.all_disagreements())
    table.add({name_span(row, row.variant), code_span(row.reason)});
  MarkdownTable sources("Sources with warnings", {"Source", "Warning"});
  for (const SourceRow& row : report.sources) {
    if (!row.warning.empty()) sources.add({code_span(row.name), code_span(row.warning)});
  }
  return table.text() + sources.text();
}

}  // namespace

std::string markdown_of(const Report& excerpt) {
  std::string out =
      fmt::format("## ksweep: {}\n\n{}; {}.\n", excerpt.has_passed() ? "passed" : "FAILED", describe_outcome(excerpt),
                  counted(excerpt.counts.code_objects.value_or(0), "code object"));
  if (const auto& against = excerpt.against) {
    out += fmt::format("Against the earlier report: {} and {}.\n", counted(against->regressions, "regression"),
                       counted(against->new_failures, "new failure"));
  }
  return out + describe_omissions(excerpt) + failure_table(excerpt) + merge_tables(excerpt) + warning_table(excerpt) +
         comparison_table(excerpt) + tuning_table(excerpt);
}

}  // namespace ksweep
