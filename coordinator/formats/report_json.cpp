#include "coordinator/formats/report_json.h"

#include <fmt/core.h>

#include "common/codec/stored_json.h"
#include "coordinator/formats/report_keys.h"

namespace ksweep {

// No string has a raw line break, so the key is found only at the top level.
std::string_view write_through_list(std::string_view document, std::string_view key, const Spool& items,
                                    const Write& write) {
  if (items.empty()) return document;
  const std::string opening = fmt::format("\n  \"{}\": [", key);
  const std::size_t end = document.find(opening) + opening.size();
  write(document.substr(0, end));
  write("\n    ");
  items.write_to(write);
  write("\n  ");
  return document.substr(end);
}

void ReportJson::add(const CaseRows& rows) {
  const auto add_all = [&]<class Row>(const std::vector<Row>& list, Spool& spool) {
    for (const Row& row : list) {
      line_.clear();
      append_json(line_, &row, json_type_of<Row>());
      spool.add_item(",\n    ", line_);
    }
  };
  add_all(rows.results, results_);
  add_all(rows.comparisons, comparisons_);
  add_all(rows.tuning, tuning_);
}

void ReportJson::finish(const Report& head) {
  const std::string document = json_text(head, kReportLayout) + '\n';
  std::string_view rest = write_through_list(document, "results", results_, write_);
  rest = write_through_list(rest, "comparisons", comparisons_, write_);
  write_(write_through_list(rest, "tuning", tuning_, write_));
}

}  // namespace ksweep
