// RFC 4180, with a row for each result and mode.
#include <fmt/format.h>

#include "common/base/text.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/spool.h"
#include "coordinator/inventory/space.h"

namespace ksweep {
namespace {

constexpr std::string_view kCsvHeading =
    "model,spec,kernel,scenario,target,variant,device,status,reason,worker,symbol,code_object_sha256,reference,"
    "max_abs_error,disagreements,mode,median_us,baseline,ratio,ratio_low,ratio_high,verdict,previous_ratio,"
    "previous_ratio_low,previous_ratio_high,previous_verdict,params,registers,spills,shared_bytes,occupancy,"
    "occupancy_limit,remarks";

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
std::vector<Resource> resources_of(const ResultRow& row) {
  std::vector<Resource> most;
  for (const StepRow& step : row.steps) {
    if (!step.launch) continue;
    keep_largest(most, step.launch->resources);
    if (step.launch->shared_bytes() > 0) keep_largest(most, {{"shared_bytes", step.launch->shared_bytes()}});
  }
  return most;
}

// The columns after the fixed ones: one for each param and each further resource, in the order in which they come.
class FurtherColumns {
 public:
  std::size_t size() const { return names_.size(); }

  std::string heading() const {
    std::string text;
    for (const std::string& name : names_) text += ',' + name;
    return text;
  }

  // A cell for each column so far, after its comma.
  std::string cells(const std::vector<Binding>& params, const std::vector<Resource>& resources) {
    std::vector<std::string> cells(size());
    const auto set = [&](const std::string& name, std::string cell) {
      const auto [column, is_new] = columns_.try_emplace(name, size());
      if (is_new) names_.push_back(name);
      cells.resize(size());
      cells[column->second] = std::move(cell);
    };
    for (const auto& [name, value] : params) {
      const auto* text = std::get_if<std::string>(&value);
      std::string cell = text != nullptr ? csv_text(*text) : value == Value() ? "," : to_text(value) + ',';
      cell.pop_back();
      if (is_identifier(name)) set(is_fixed(name) || is_resource(name) ? "param." + name : name, std::move(cell));
    }
    for (const auto& [name, amount] : resources) {
      if (is_resource(name) && !is_fixed(name)) set(name, std::to_string(amount));
    }
    std::string text;
    for (const std::string& cell : cells) text.append(1, ',') += cell;
    return text;
  }

 private:
  static bool is_resource(std::string_view name) { return std::ranges::count(kResourceNames, name) > 0; }
  bool is_fixed(std::string_view name) const { return std::ranges::count(fixed_, name) > 0; }

  std::vector<std::string_view> fixed_ = split(kCsvHeading, ",");
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> columns_;
};

class Csv final : public Sink {
 public:
  explicit Csv(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const ResultRow& result : rows.results) {
      const std::string start = csv_result(result);
      const std::string end = last_cells(result);
      if (result.timing.empty()) add_line(fmt::format("{},,,,,,,,,,,{}\n", start, end));
      for (const TimingRow* timing : result.timings_by_preference()) {
        const ComparisonRow* compared = comparison_of(rows, result, timing->mode, /*is_to_previous=*/false);
        add_line(fmt::format("{}{},{},{}{}{}{}\n", start, name_of(timing->mode), timing->median_us,
                             compared != nullptr ? csv_text(compared->baseline) : ",", csv_comparison(compared),
                             csv_comparison(comparison_of(rows, result, timing->mode, /*is_to_previous=*/true)), end));
      }
    }
  }

  // Each line gets empty cells for the columns that came after it.
  void finish(const Report& /*head*/) override {
    write_(fmt::format("{}{}\r\n", kCsvHeading, further_.heading()));
    lines_.write_to([&](std::string_view text) {
      std::string filled;
      for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
        const auto first = lines_by_width_.begin();
        filled.append(text, 0, end).append(further_.size() - first->first, ',') += "\r\n";
        if (--first->second == 0) lines_by_width_.erase(first);
      }
      write_(filled.append(text));
    });
  }

 private:
  void add_line(const std::string& line) {
    lines_.add(line);
    ++lines_by_width_[further_.size()];
  }

  std::string last_cells(const ResultRow& row) {
    const std::vector<Resource> resources = resources_of(row);
    std::string cells = csv_text(format_params(row.params));
    for (const char* name : {"registers", "spills", "shared_bytes"}) {
      const auto found = std::ranges::find(resources, name, &Resource::name);
      cells += found != resources.end() ? fmt::format("{},", found->amount) : ",";
    }
    cells += row.occupancy ? csv_number(row.occupancy->share) + csv_text(row.occupancy->limit) : ",,";
    cells += csv_text(fmt::format("{}", fmt::join(remarks_on(row), " ")));
    cells.pop_back();
    return cells + further_.cells(row.params, resources);
  }

  Write write_;
  FurtherColumns further_;
  Spool lines_;
  std::map<std::size_t, std::size_t> lines_by_width_;  // how many lines have that many further columns
};

}  // namespace

std::unique_ptr<Sink> csv_export(const Write& write) { return std::make_unique<Csv>(write); }

}  // namespace ksweep
