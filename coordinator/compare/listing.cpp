#include "coordinator/compare/listing.h"

#include <algorithm>
#include <set>

#include "common/text.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/report_file.h"

namespace ksweep {
namespace {

using Plain = nlohmann::json;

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

// A merged report may have a result several times. The first that is not ok, or else the first, keeps the plain name.
void tell_apart(Listing& listing, const Plain& rows) {
  std::set<std::string> names;
  for (const bool ok : {false, true}) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Json& name = listing.results[i].name;
      if (rows[i].at("ok") != ok || names.insert(dump(name)).second) continue;
      for (const char* key : {"device", "toolchain"}) name[key] = optional_text(rows[i], key);
    }
  }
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
  if (report.contains("sources")) tell_apart(listing, report["results"]);
  for (const Plain& entry : report.at("environments").at("toolchains"))
    listing.toolchains[{entry.at("language"), entry.at("target")}] = {entry.at("version"), entry.at("sha256")};
  return listing;
}

Listing listing_of(const ReportFile& source) {
  try {
    Listing listing = source.is_survey() ? of_survey(source.json) : of_report(source.json);
    std::set<std::string> names;
    for (const Listing::Result& result : listing.results) {
      if (!names.insert(dump(result.name)).second) throw Error("it lists {} twice", dump(result.name));
    }
    return listing;
  } catch (const std::exception& error) {
    source.refuse(error);
  }
}

// The report's survey file of the other's name, or else its only one of that model.
ReportFile survey_in(const ReportFile& report, const ReportFile& other) {
  const fs::path folder = report.folder();
  const Plain model = other.json.value("model", Plain());
  std::set<std::string> names;
  for (const Plain& row : report.json["results"]) {
    if (row.is_object() && row.value("model", Plain()) == model && model.is_string() &&
        row.value("target", Plain()).is_string())
      names.insert(survey_path(model, row["target"]));
  }
  if (names.contains(other.file.filename())) return read_report_file(folder / other.file.filename());
  if (names.size() == 1) return read_report_file(folder / *names.begin());
  throw UsageError("{} is a survey of {} on one target, and {} has it on {}; name a survey file of that report instead",
                   other.file.native(), model.dump(), report.file.native(), counted(names.size(), "target"));
}

}  // namespace

std::pair<Listing, Listing> read_listings(const fs::path& before, const fs::path& after) {
  ReportFile first = read_report_file(before);
  ReportFile second = read_report_file(after);
  if (first.is_survey() && !second.is_survey()) second = survey_in(second, first);
  if (second.is_survey() && !first.is_survey()) first = survey_in(first, second);
  return {listing_of(first), listing_of(second)};
}

}  // namespace ksweep
