// RFC 4180, with a row for each result and mode.
#include <fmt/format.h>

#include "common/base/text.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/spool.h"

namespace ksweep {
namespace {

constexpr std::string_view kCsvHeading =
    "model,spec,kernel,scenario,target,variant,device,status,reason,worker,symbol,code_object_sha256,reference,"
    "max_abs_error,disagreements,mode,median_us,baseline,ratio,ratio_low,ratio_high,verdict,previous_ratio,"
    "previous_ratio_low,previous_ratio_high,previous_verdict,params,registers,spills,shared_bytes,occupancy,"
    "occupancy_limit,remarks\r\n";

// Each of these gives cells with their commas. A spreadsheet would run text that starts like a formula.
std::string csv_text(std::string_view text) {
  std::string cell = one_line(text, SIZE_MAX);
  if (trim(cell).substr(0, 1).find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
  const bool is_plain = std::ranges::none_of(cell, [](char c) { return c == ',' || c == ';' || c == '"'; });
  return is_plain ? std::move(cell) + ',' : '"' + replaced(cell, "\"", "\"\"") + "\",";
}

std::string csv_number(std::optional<double> number) { return number ? fmt::format("{},", *number) : ","; }

std::string csv_comparison(const ComparisonRow* row) {
  if (row == nullptr) return ",,,,";
  return csv_number(row->median) +
         (row->interval ? csv_number(row->interval->low) + csv_number(row->interval->high) : ",,") +
         csv_text(name_of(row->verdict));
}

std::string csv_result(const ResultRow& row) {
  const Validation* validation = row.validation();
  const std::string object = row.object ? row.object.hex() : "";
  std::string cells;
  for (const std::string_view text : std::initializer_list<std::string_view>{
           row.model, row.spec, row.kernel, row.scenario, row.target, row.variant, row.device, name_of(row.status),
           row.reason, row.worker, row.symbol, object})
    cells += csv_text(text);
  cells += validation != nullptr ? csv_text(validation->reference) + csv_number(validation->max_abs_error) : ",,";
  for (const DisagreementKind& kind : row.disagreements)
    cells.append(&kind == row.disagreements.data() ? "" : " ") += name_of(kind);
  return cells + ',';
}

// Of several launches, the most that any takes.
std::string csv_resources(const ResultRow& row) {
  std::optional<std::array<std::uint64_t, 3>> most;
  for (const LaunchRow* launch : row.launches()) {
    if (amount_of(launch->resources, "registers") == 0) continue;
    const auto [registers, spills, shared] = most.value_or(std::array<std::uint64_t, 3>{});
    most = {std::max(registers, amount_of(launch->resources, "registers")),
            std::max(spills, amount_of(launch->resources, "spills")), std::max(shared, launch->shared_bytes())};
  }
  return csv_text(format_params(row.params)) + (most ? fmt::format("{},", fmt::join(*most, ",")) : ",,,") +
         (row.occupancy ? csv_number(row.occupancy->share) + csv_text(row.occupancy->limit) : ",,");
}

class Csv final : public Sink {
 public:
  explicit Csv(Write write) : write_(std::move(write)) { lines_.add(kCsvHeading); }

  void add(const CaseRows& rows) override {
    for (const ResultRow& result : rows.results) {
      const std::string start = csv_result(result);
      std::string end = csv_resources(result) + csv_text(fmt::format("{}", fmt::join(remarks_on(result), " ")));
      end.replace(end.size() - 1, 1, "\r\n");
      if (result.timing.empty()) lines_.add(fmt::format("{},,,,,,,,,,,{}", start, end));
      for (const TimingRow* timing : result.timings_by_preference()) {
        const ComparisonRow* compared = comparison_of(rows, result, timing->mode, /*is_to_previous=*/false);
        lines_.add(fmt::format("{}{},{},{}{}{}{}", start, name_of(timing->mode), timing->median_us,
                               compared != nullptr ? csv_text(compared->baseline) : ",", csv_comparison(compared),
                               csv_comparison(comparison_of(rows, result, timing->mode, /*is_to_previous=*/true)),
                               end));
      }
    }
  }

  void finish(const Report& /*head*/) override { lines_.write_to(write_); }

 private:
  Write write_;
  Spool lines_;
};

}  // namespace

std::unique_ptr<Sink> csv_export(const Write& write) { return std::make_unique<Csv>(write); }

}  // namespace ksweep
