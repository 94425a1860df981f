#include "coordinator/web/page.h"

#include "common/embedded_files.h"
#include "common/text.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/totals.h"

namespace ksweep {
namespace {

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

// The start and the end of each. Those of failures come first, since there may not be room for all.
nlohmann::json logs_of(const Json& excerpt, const ReadLog& read_log) {
  constexpr std::size_t kEachEnd = 8'000;
  constexpr std::size_t kMostBytes = 4'000'000;
  nlohmann::json logs = nlohmann::json::object();
  std::size_t bytes = 0;
  for (const bool ok : {false, true}) {
    for (const Json& row : excerpt.at("results")) {
      const std::string path = row.value("log", "");
      if (is_ok(row) != ok || path.empty() || logs.contains(path) || bytes > kMostBytes) continue;
      std::string log;
      try {
        log = read_log(path);
      } catch (const Error& error) {
        log = error.what();
      }
      if (log.size() > 2 * kEachEnd) log.replace(kEachEnd, log.size() - 2 * kEachEnd, "\n[...]\n");
      bytes += log.size();
      logs[path] = printable_lines(log);
    }
  }
  return logs;
}

}  // namespace

ReadLog logs_in(const fs::path& folder) {
  return [folder](const std::string& path) {
    if (fs::path(path).parent_path() != "logs") throw Error("{} is not one of the report's logs", path);
    return read_file(folder / path);
  };
}

std::string report_page(const Json& excerpt, const ReadLog& read_log) {
  return page_of({"widgets.js", "model.js", "plots.js", "details.js", "grid.js", "sections.js", "report.js"},
                 fmt::format(R"({{"title":{},"passed":{},"omissions":{},"logs":{},"report":{}}})",
                             dump(name_of_report(excerpt)), has_passed(excerpt), dump(describe_omissions(excerpt)),
                             dump(logs_of(excerpt, read_log)), dump(excerpt)));
}

std::string fleet_page() { return page_of({"widgets.js", "fleet.js"}, "null"); }

}  // namespace ksweep
