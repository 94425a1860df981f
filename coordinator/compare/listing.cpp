#include "coordinator/compare/listing.h"

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/audit/plain_json.h"
#include "coordinator/report/evidence_files.h"

namespace ksweep {
namespace {

using Plain = nlohmann::json;

struct Source {
  fs::path file;
  Plain json;

  bool is_survey() const { return json.contains("pairs"); }
};

Source load(const fs::path& path) {
  std::error_code ignored;
  Source source{fs::is_directory(path, ignored) ? path / kReportPath : path};
  if (!fs::exists(source.file, ignored))
    throw UsageError("{} is not a report or a survey file: there is no file {}", path.native(), source.file.native());
  try {
    const std::string text = read_file(source.file);
    require_plain_json(text);
    source.json = Plain::parse(text);
  } catch (const Error& error) {
    throw UsageError("{}: it is not JSON in UTF-8: {}", source.file.native(), one_line(error.what()));
  }
  if (!source.is_survey() && !source.json.contains("results"))
    throw UsageError("{}: it has neither a report's `results` nor a survey's `pairs`", source.file.native());
  if (const Plain version = source.json.value("schema_version", Plain());
      version.is_number() && version > kReportVersion)
    throw UsageError("{} has schema_version {} and needs a newer ksweep", source.file.native(), version.dump());
  return source;
}

Json optional_text(const Plain& row, const char* key) {
  const auto found = row.find(key);
  return found == row.end() || found->is_null() ? Json() : Json(found->get<std::string>());
}

Listing::Result result_in(const Plain& row, const std::string& model) {
  Listing::Result result{.name = {{"model", model}},
                         .status = row.value("status", row.at("ok").get<bool>() ? "ok" : "failed"),
                         .reason = optional_text(row, "reason"),
                         .object = optional_text(row, "code_object_sha256"),
                         .symbol = optional_text(row, "symbol"),
                         .device = optional_text(row, "device")};
  for (const char* key : {"spec", "kernel", "scenario"}) result.name[key] = row.at(key).get<std::string>();
  for (const char* key : {"target", "variant"}) result.name[key] = optional_text(row, key);
  return result;
}

Listing of_survey(const Plain& survey) {
  Listing listing{.scans_returncode = survey.value("sweep_returncode", std::int64_t{0})};
  for (const Plain& pair : survey.at("pairs").get_ref<const Plain::array_t&>())
    listing.results.push_back(result_in(pair, survey.at("model")));
  return listing;
}

Listing of_report(const Plain& report) {
  Listing listing;
  const Plain& objects = report.at("code_objects");
  for (const Plain& row : report.at("results").get_ref<const Plain::array_t&>()) {
    Listing::Result& result = listing.results.emplace_back(result_in(row, row.at("model")));
    if (row.contains("resources")) {
      row["resources"].get_to(result.resources);
    } else if (!result.object.is_null()) {
      objects.at(result.object.get<std::string>()).at("resources").get_to(result.resources);
    }
    if (!row.contains("timing")) continue;
    for (const auto& [mode, timing] : row["timing"].items()) result.microseconds[mode] = timing.at("median_us");
  }
  for (const Plain& entry : report.at("environments").at("toolchains"))
    listing.toolchains[{entry.at("language"), entry.at("target")}] = {entry.at("version"), entry.at("sha256")};
  return listing;
}

Listing listing_of(const Source& source) {
  try {
    Listing listing = source.is_survey() ? of_survey(source.json) : of_report(source.json);
    std::set<std::string> names;
    for (const Listing::Result& result : listing.results) {
      if (!names.insert(dump(result.name)).second) throw Error("it lists {} twice", dump(result.name));
    }
    return listing;
  } catch (const std::exception& error) {
    throw UsageError("{}: it is not a {}: {}", source.file.native(), source.is_survey() ? "survey file" : "report",
                     one_line(error.what()));
  }
}

// The report's survey file of the other's name, or else its only one of that model.
Source survey_in(const Source& report, const Source& other) {
  const fs::path folder = report.file.has_parent_path() ? report.file.parent_path() : ".";
  const Plain model = other.json.value("model", Plain());
  std::set<std::string> names;
  for (const Plain& row : report.json["results"]) {
    if (row.is_object() && row.value("model", Plain()) == model && model.is_string() &&
        row.value("target", Plain()).is_string())
      names.insert(survey_path(model, row["target"]));
  }
  if (names.contains(other.file.filename())) return load(folder / other.file.filename());
  if (names.size() == 1) return load(folder / *names.begin());
  throw UsageError("{} is a survey of {} on one target, and {} has it on {}; name a survey file of that report instead",
                   other.file.native(), model.dump(), report.file.native(), counted(names.size(), "target"));
}

}  // namespace

std::pair<Listing, Listing> read_listings(const fs::path& before, const fs::path& after) {
  Source first = load(before);
  Source second = load(after);
  if (first.is_survey() && !second.is_survey()) second = survey_in(second, first);
  if (second.is_survey() && !first.is_survey()) first = survey_in(first, second);
  return {listing_of(first), listing_of(second)};
}

}  // namespace ksweep
