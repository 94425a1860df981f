#include "coordinator/merge/join.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "coordinator/merge/join_case.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/totals.h"

namespace ksweep {
namespace {

// A list in which each entry stands once.
class Union {
 public:
  void add(const Json& entries) {
    for (const Json& entry : entries) {
      if (seen_.insert(dump(entry)).second) entries_.push_back(entry);
    }
  }
  const Json::array_t& entries() const { return entries_; }

 private:
  std::set<std::string> seen_;
  Json::array_t entries_;
};

Json sweep_of(const std::vector<MergeSource>& sources, const Digest& evidence_sha256) {
  Json joined = {{"id", 0},
                 {"state", "finished"},
                 {"started", nullptr},
                 {"finished", nullptr},
                 {"seed", nullptr},
                 {"evidence_sha256", evidence_sha256.hex()}};
  for (const MergeSource& source : sources) {
    const Json& sweep = member(source.head, "sweep");
    if (sweep.is_null()) continue;
    if (joined["started"].is_null()) joined["started"] = sweep.at("started");
    if (text(sweep, "finished") > text(joined, "finished")) joined["finished"] = sweep.at("finished");
  }
  return joined;
}

std::string warning_about(const MergeSource& source, bool knows_a_target) {
  const Json& sweep = member(source.head, "sweep");
  if (!sweep.is_null()) {
    return source.head.contains("against") && !has_passed(source.head) ? "its gate failed"
           : sweep.at("state") == "running"                            ? "it had not ended"
                                                                       : sweep.value("cut_short", "");
  }
  const ScanSummary& scans = source.cases.at(0).rows.scans;
  if (scans.timed_out || scans.returncode != 0) return scans.timed_out ? "its scans timed out" : "its scans failed";
  return knows_a_target && source.survey.at("target") == kUnknownTarget
             ? "it names no target, so it meets no result that has one; see --target"
             : "";
}

Json source_row(const MergeSource& source, bool knows_a_target) {
  const bool has_evidence = source.survey.is_null();
  std::vector<std::string> models;
  for (const Json& model : source.head.at("models")) models.push_back(text(model, "model"));
  const std::string warning = warning_about(source, knows_a_target);
  Json row = {
      {"source", source_id(source.sha256)},
      {"name", fmt::format("{} of {}", has_evidence ? name_of_report(source.head) : "Survey", fmt::join(models, ", "))},
      {"has_evidence", has_evidence},
      {"warning", warning.empty() ? Json() : Json(warning)},
      {"started", member(member(source.head, "sweep"), "started")},
      {"path", source_folder(source.sha256)}};
  for (const char* key : {"sweep", "counts", "against", "timeline"}) {
    if (source.head.contains(key)) row[key] = source.head[key];
  }
  return row;
}

// Of one key of a head's map of numbers.
Json sum_of(const std::vector<MergeSource>& sources, const char* group, const char* key) {
  double sum = 0;
  for (const MergeSource& source : sources) {
    if (const Json& amount = member(member(source.head, group), key); amount.is_number()) sum += amount.get<double>();
  }
  return sum == std::floor(sum) ? Json(static_cast<std::uint64_t>(sum)) : Json(std::round(sum * 1e3) / 1e3);
}

// Every object of every source, also one that only a disagreement names.
Json joined_objects(const std::vector<MergeSource>& sources, const std::map<std::string, std::size_t>& uses) {
  std::map<std::string, std::vector<const Json*>> known;
  for (const MergeSource& source : sources) {
    for (const auto& [hash, object] : source.head.at("code_objects").get_ref<const Json::object_t&>())
      known[hash].push_back(&object);
  }
  Json::object_t entries;
  entries.reserve(known.size());
  for (const auto& [hash, descriptions] : known) {
    Json entry = {{"target", nullptr}, {"symbol", nullptr}, {"bytes", nullptr}, {"resources", Json::object()}};
    Union scans;
    Union symbols;
    for (const Json* object : descriptions) {
      for (const char* key : {"target", "symbol", "bytes", "path"}) entry[key] = member(*object, key);
      for (const auto& [name, amount] : member(*object, "resources").items())
        entry["resources"][name] =
            std::max(entry["resources"].value(name, std::uint64_t{0}), amount.get<std::uint64_t>());
      scans.add(member(*object, "scans"));
      symbols.add(object->value("symbols", Json::array({object->at("symbol")})));
    }
    entry["scans"] = scans.entries();
    entry["symbols"] = symbols.entries();
    entry["results"] = uses.contains(hash) ? uses.at(hash) : 0;
    entries.emplace_back(hash, std::move(entry));
  }
  return entries;
}

Json joined_environments(const std::vector<MergeSource>& sources) {
  Json joined;
  for (const char* key : {"hosts", "devices", "drivers", "toolchains", "threads"}) {
    Union all;
    for (const MergeSource& source : sources) all.add(member(member(source.head, "environments"), key));
    joined[key] = all.entries();
  }
  return joined;
}

// A key names all that went into a build, so two objects show that a compiler or a worker cannot be relied on.
void compare_keys(const std::vector<std::vector<Testimony>>& cases, Json::array_t& disagreements) {
  std::map<Digest, std::map<std::string, Claim>> builds;
  for (const std::vector<Testimony>& testimonies : cases) {
    for (const Testimony& testimony : testimonies) {
      for (std::size_t i = 0; i < testimony.said->keys.size(); ++i) {
        const Json& row = testimony.said->rows.results.at(i);
        if (const std::string& object = text(row, "code_object_sha256"); !object.empty())
          builds[testimony.said->keys[i]].emplace(object, Claim{&testimony, &row});
      }
    }
  }
  for (const auto& [key, objects] : builds) {
    if (objects.size() < 2) continue;
    std::vector<Claim> claims;
    for (const auto& [object, claim] : objects) claims.push_back(claim);
    disagreements.push_back(disagreement(
        "key",
        fmt::format("the compile key {} gave {} different code objects", key.hex().substr(0, 12), objects.size()),
        claims));
  }
}

std::vector<std::vector<Testimony>> by_case(const std::vector<MergeSource>& sources) {
  std::vector<std::vector<Testimony>> cases;
  std::map<std::string, std::size_t> positions;
  for (const MergeSource& source : sources) {
    for (const SourceCase& said : source.cases) {
      const auto [position, is_new] = positions.emplace(key_from(said.rows.results.at(0), kCaseKeys), cases.size());
      if (is_new) cases.emplace_back();
      cases[position->second].push_back({source_id(source.sha256), &said});
    }
  }
  return cases;
}

}  // namespace

void put_in_order(std::vector<MergeSource>& sources) {
  std::ranges::sort(sources, {}, [](const MergeSource& source) {
    const Json& sweep = member(source.head, "sweep");
    return sweep.is_null() ? std::tuple(std::string(), std::uint64_t{0}, source.sha256)
                           : std::tuple(text(sweep, "started"), sweep.at("id").get<std::uint64_t>(), source.sha256);
  });
  // Of surveys that differ only in how they spell numbers, the same one stays.
  for (std::size_t i = sources.size(); i-- > 1;) {
    if (sources[i].sha256 == sources[i - 1].sha256 && dump(sources[i].survey) < dump(sources[i - 1].survey))
      std::swap(sources[i], sources[i - 1]);
  }
  const auto repeats = std::ranges::unique(sources, {}, &MergeSource::sha256);
  sources.erase(repeats.begin(), repeats.end());
}

Json join_sources(const std::vector<MergeSource>& sources, const Digest& evidence_sha256,
                  const std::function<void(const CaseRows&)>& add) {
  const auto cases = by_case(sources);
  Json::array_t disagreements;
  compare_keys(cases, disagreements);
  std::vector<CaseRows> joined;
  joined.reserve(cases.size());
  for (const std::vector<Testimony>& testimonies : cases) joined.push_back(join_case(testimonies, disagreements));
  std::map<std::string, std::set<std::string>> disputed;
  for (const Json& row : disagreements) disputed[key_from(row, kResultKeys)].insert(text(row, "kind"));
  // A gate excuses old failures, and so stands only if all were gated and none has seen such a result pass.
  const bool is_gated =
      std::ranges::all_of(sources, [](const MergeSource& source) { return source.head.contains("against"); }) &&
      std::ranges::none_of(disagreements, [](const Json& row) { return row.at("kind") == "status"; });

  Totals totals;
  std::set<std::string> pairs;
  std::map<std::string, std::size_t> uses;
  for (CaseRows& rows : joined) {
    if (!is_gated)
      std::erase_if(rows.comparisons,
                    [](const Json& row) { return row.at("baseline") == "previous" && !is_regression(row); });
    for (Json& row : rows.results) {
      if (!is_gated) row.erase("against");
      if (const auto kinds = disputed.find(key_from(row, kResultKeys)); kinds != disputed.end())
        row["disagreements"] = kinds->second;
      ++uses[text(row, "code_object_sha256")];
    }
    pairs.insert(key_from(rows.results.at(0), std::span(kCaseKeys).first(4)));
    totals.add(rows);
    add(rows);
  }

  Json head = {{"schema_version", kReportVersion}, {"sweep", sweep_of(sources, evidence_sha256)}};
  Union models;
  const bool knows_a_target = std::ranges::any_of(
      sources, [](const MergeSource& source) { return member(source.survey, "target") != kUnknownTarget; });
  for (const MergeSource& source : sources) {
    head["sources"].push_back(source_row(source, knows_a_target));
    models.add(source.head.at("models"));
  }
  Json objects = joined_objects(sources, uses);
  head["models"] = models.entries();
  head["counts"] = {{"pairs", pairs.size()},
                    {"results", totals.results()},
                    {"failed", totals.failed()},
                    {"code_objects", objects.size()},
                    {"compiles", sum_of(sources, "counts", "compiles")},
                    {"measurements", sum_of(sources, "counts", "measurements")},
                    {"unchecked", totals.unchecked()},
                    {"regressions", totals.against(nullptr).at("regressions")},
                    {"disagreements", disagreements.size()}};
  if (is_gated) head["against"] = totals.against(nullptr);
  for (const char* key :
       {"builds", "compile_keys", "compile_seconds", "compile_seconds_saved", "timed_results", "heats", "heat_seconds"})
    head["work"][key] = sum_of(sources, "work", key);
  head["disagreements"] = std::move(disagreements);
  head["results"] = Json::array();
  head["comparisons"] = Json::array();
  head["candidates"] = totals.candidates();
  head["code_objects"] = std::move(objects);
  head["tuning"] = Json::array();
  head["environments"] = joined_environments(sources);
  return head;
}

}  // namespace ksweep
