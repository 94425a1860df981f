#include "coordinator/report/report_json.h"

namespace ksweep {
namespace {

constexpr std::string_view kNextLine = ",\n    ";

void write_lines(const Json& report, const std::map<std::string, Spool>& lists, const Write& write) {
  std::string text = "{";
  const char* comma = "";
  for (const auto& [key, value] : report.get_ref<const Json::object_t&>()) {
    text += fmt::format("{}\n  {}: ", std::exchange(comma, ","), dump(key));
    const auto list = lists.find(key);
    if (list == lists.end() && (!value.is_structured() || value.empty())) {
      text += dump(value);
      continue;
    }
    text += value.is_array() ? "[\n    " : "{\n    ";
    if (list != lists.end()) {
      write(std::exchange(text, ""));
      list->second.write_to(write);
    }
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) text += kNextLine;
      if (value.is_object()) text += dump(item.key()) + ": ";
      text += dump(*item);
    }
    text += value.is_array() ? "\n  ]" : "\n  }";
  }
  write(text += "\n}\n");
}

}  // namespace

std::string format_report(const Json& report) {
  std::string text;
  write_lines(report, {}, [&](std::string_view piece) { text += piece; });
  return text;
}

void ReportJson::add(const CaseRows& rows) {
  for (const Json& row : rows.results) lists_["results"].add_item(kNextLine, dump(row));
  for (const Json& row : rows.comparisons) lists_["comparisons"].add_item(kNextLine, dump(row));
  for (const Json& row : rows.tuning) lists_["tuning"].add_item(kNextLine, dump(row));
}

void ReportJson::finish(const Json& head) { write_lines(head, lists_, write_); }

}  // namespace ksweep
