#include "coordinator/formats/page.h"

#include <set>

#include "common/base/embedded_files.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/report_keys.h"
#include "coordinator/results/excerpt.h"

namespace ksweep {
namespace {

// The start and the end of each log. The logs of failures come first, since there may not be room for all.
std::vector<Binding> logs_of(const Report& excerpt, const ReadLog& read_log) {
  constexpr std::size_t kEachEnd = 8'000;
  constexpr std::size_t kMostBytes = 4'000'000;
  std::vector<Binding> logs;
  std::set<std::string> seen;
  std::size_t bytes = 0;
  for (const bool ok : {false, true}) {
    for (const ResultRow& row : excerpt.results) {
      const std::string& path = row.log;
      if (row.ok != ok || path.empty() || bytes > kMostBytes || !seen.insert(path).second) continue;
      std::string log;
      try {
        log = read_log(path);
      } catch (const Error& error) {
        log = error.what();
      }
      if (log.size() > 2 * kEachEnd) log.replace(kEachEnd, log.size() - 2 * kEachEnd, "\n[...]\n");
      bytes += log.size();
      logs.push_back({path, printable_lines(log)});
    }
  }
  return logs;
}

}  // namespace

std::string page_of(std::initializer_list<std::string_view> scripts, const std::string& data) {
  const auto file = [](std::string_view name) { return embedded_text(web_files(), name); };
  std::string script;
  for (const std::string_view name : scripts) script += file(name);
  std::string safe;
  safe.reserve(data.size());
  for (const char& c : data) safe += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return fmt::format(fmt::runtime(file("page.html")), fmt::arg("style", file("style.css")), fmt::arg("data", safe),
                     fmt::arg("script", script));
}

ReadLog logs_in(const fs::path& folder) {
  return [folder](const std::string& path) {
    if (fs::path(path).parent_path() != "logs") throw Error("{} is not one of the report's logs", path);
    return read_file(folder / path);
  };
}

std::string report_page(const Report& excerpt, const ReadLog& read_log) {
  const std::vector<Binding> logs = logs_of(excerpt, read_log);
  std::string logs_by_path;
  append_json(logs_by_path, &logs, params_json_type());
  return page_of(
      {"widgets.js", "model.js", "plots.js", "details.js", "grid.js", "sections.js", "report.js"},
      fmt::format(R"({{"title":{},"passed":{},"omissions":{},"logs":{},"report":{}}})", json_text(excerpt.name()),
                  excerpt.has_passed(), json_text(describe_omissions(excerpt)), logs_by_path, json_text(excerpt)));
}

std::string fleet_page() { return page_of({"widgets.js", "fleet.js"}, "null"); }

}  // namespace ksweep
