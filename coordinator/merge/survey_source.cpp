#include <climits>
#include <set>

#include "common/text.h"
#include "coordinator/merge/source.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/rows.h"

namespace ksweep {
namespace {

// Of the kind of `absent`, where that is a number or a flag; else text. Null counts as absent.
Json field(const Json& object, const char* key, const std::optional<Json>& absent = std::nullopt) {
  const Json& value = member(object, key);
  if (value.is_null() && absent) return *absent;
  if (value.is_null()) throw Error("`{}` is missing", key);
  const Json kind = absent && !absent->is_null() ? *absent : Json("");
  if (std::string_view(value.type_name()) != kind.type_name())
    throw Error("`{}` must be a {}, and is {}", key, kind.type_name(), one_line(dump(value), 80));
  return value;
}

Json name_in(const Json& object, const char* key) {
  Json name = field(object, key);
  if (!is_printable(name.get_ref<const std::string&>())) throw Error("`{}` has a control character", key);
  return name;
}

Json imported_result(const Json& survey, const Json& pair) {
  Json row = {{"model", name_in(survey, "model")}};
  for (const char* key : {"spec", "kernel", "scenario"}) row[key] = name_in(pair, key);
  row["target"] = name_in(survey, "target");
  row["variant"] = "default";
  if (!member(pair, "ok").is_boolean()) throw Error("`ok` must be true or false");
  const bool ok = is_ok(pair);
  const Json object = to_json(from_json<Digest>(field(pair, "code_object_sha256", Json())));
  const std::string reason = one_line(field(pair, "reason", "").get<std::string>());
  row["ok"] = ok;
  row["status"] = ok ? "ok" : object.is_null() ? "compile_error" : "launch_error";
  row["reason"] = ok ? Json() : Json(reason.empty() ? "the survey gives no reason" : reason);
  row["symbol"] = field(pair, "symbol", Json());
  row["code_object_sha256"] = object;
  row["seconds"] = std::max(field(pair, "seconds", 0.0).get<double>(), 0.0);
  for (const char* key : {"worker", "device", "language", "toolchain"}) row[key] = nullptr;
  for (const char* key : {"warnings", "warning_kinds"}) row[key] = Json::array();
  row["imported"] = true;
  return row;
}

}  // namespace

MergeSource survey_source(const Json& survey) {
  MergeSource source{.sha256 = content_sha256(survey), .survey = survey};
  const CaseRows common{.inventory = field(survey, "inventory", ""),
                        .scans = {field(survey, "sweep_returncode", 0), field(survey, "sweep_timed_out", false),
                                  field(survey, "sweep_timeout_seconds", 0.0)}};
  if (!member(survey, "pairs").is_array() || survey["pairs"].empty())
    throw Error("`pairs` must be a list of at least one");
  if (survey_path(field(survey, "model"), field(survey, "target")).size() > NAME_MAX)
    throw Error("`model` is too long for a file's name");
  std::set<std::string> names;
  std::size_t failed = 0;
  nlohmann::json objects = nlohmann::json::object();
  for (const Json& pair : survey["pairs"]) {
    CaseRows& rows = source.cases.emplace_back(SourceCase{common}).rows;
    try {
      const Json& row = rows.results.emplace_back(imported_result(survey, pair));
      if (!names.insert(key_from(row, kCaseKeys)).second) throw Error("{} is listed twice", name_of_result(row));
      failed += is_ok(row) ? 0 : 1;
      if (row.at("code_object_sha256").is_null()) continue;
      objects.emplace(text(row, "code_object_sha256"),
                      nlohmann::json{{"target", text(row, "target")}, {"symbol", text(row, "symbol")}});
    } catch (const Error& error) {
      throw Error("pair {}: {}", source.cases.size(), error.what());
    }
  }
  source.head = {{"models", Json::array({{{"model", field(survey, "model")}, {"inventory", common.inventory}}})},
                 {"counts", {{"results", source.cases.size()}, {"failed", failed}}},
                 {"code_objects", Json(objects)}};
  return source;
}

Json with_target(nlohmann::json survey, const fs::path& file, const std::string& fallback) {
  const std::string stem = file.stem();
  const std::string target = stem.substr(stem.rfind('.') + 1);
  const bool is_named = survey["model"].is_string() && survey_path(survey["model"], target) == file.filename();
  if (!survey["target"].is_string())
    survey["target"] = is_named ? target : fallback.empty() ? kUnknownTarget : fallback;
  return survey;
}

}  // namespace ksweep
