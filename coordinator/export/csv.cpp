// RFC 4180, with a row for each result and mode.
#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/export/export.h"
#include "coordinator/export/remarks.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/spool.h"

namespace ksweep {
namespace {

constexpr std::array kResultColumns = {"model",  "spec",   "kernel", "scenario", "target", "variant",
                                       "device", "status", "reason", "worker",   "symbol", "code_object_sha256"};

// With its comma. A spreadsheet would run text that starts like a formula.
std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "," : fmt::format("{},", value.get<double>());
  std::string cell = one_line(value.get_ref<const std::string&>(), SIZE_MAX);
  if (trim(cell).substr(0, 1).find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
  const bool is_plain = std::ranges::none_of(cell, [](char c) { return c == ',' || c == ';' || c == '"'; });
  return is_plain ? std::move(cell) + ',' : '"' + replaced(cell, "\"", "\"\"") + "\",";
}

std::string csv_comparison(const Json* row) {
  if (row == nullptr) return ",,,,";
  const Json& interval = row->at("interval");
  return csv_cell(row->at("median")) +
         (interval.is_null() ? ",," : csv_cell(interval.at(0)) + csv_cell(interval.at(1))) +
         csv_cell(row->at("verdict"));
}

class Csv final : public Sink {
 public:
  explicit Csv(Write write) : write_(std::move(write)) {
    lines_.add(
        fmt::format("{},reference,max_abs_error,disagreements,mode,median_us,baseline,ratio,ratio_low,ratio_high,"
                    "verdict,previous_ratio,"
                    "previous_ratio_low,previous_ratio_high,previous_verdict,remarks\r\n",
                    fmt::join(kResultColumns, ",")));
  }

  void add(const CaseRows& rows) override {
    for (const Json& result : rows.results) {
      std::string start;
      for (const char* key : kResultColumns) start += csv_cell(result.at(key));
      for (const char* key : {"reference", "max_abs_error"})
        start += csv_cell(member(member(result, "validation"), key));
      start += fmt::format("{},", fmt::join(result.value("disagreements", std::vector<std::string>()), " "));
      const Json& timing = member(result, "timing");
      std::string end = csv_cell(fmt::format("{}", fmt::join(remarks_on(result), " ")));
      end.replace(end.size() - 1, 1, "\r\n");
      if (timing.empty()) lines_.add(fmt::format("{},,,,,,,,,,,{}", start, end));
      for (const std::string& mode : modes_of(result)) {
        const Json* compared = comparison_of(rows, result, mode, /*is_to_previous=*/false);
        const std::string line = start + csv_cell(mode) + csv_cell(timing[mode].at("median_us")) +
                                 (compared != nullptr ? csv_cell(compared->at("baseline")) : ",") +
                                 csv_comparison(compared) +
                                 csv_comparison(comparison_of(rows, result, mode, /*is_to_previous=*/true));
        lines_.add(line + end);
      }
    }
  }

  void finish(const Json& /*head*/) override { lines_.write_to(write_); }

 private:
  Write write_;
  Spool lines_;
};

}  // namespace

std::unique_ptr<Sink> csv_export(const Write& write) { return std::make_unique<Csv>(write); }

}  // namespace ksweep
