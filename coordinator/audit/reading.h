// The files of one folder of evidence, as an audit reads them.
#pragma once

#include <set>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/audit/findings.h"
#include "coordinator/audit/plain_json.h"
#include "coordinator/report/evidence_files.h"

namespace ksweep {

class Reading {
 public:
  // Reads the index. `prefix` leads from the report's folder to that of the evidence.
  Reading(const fs::path& report_folder, std::string prefix, std::vector<Finding>& findings)
      : folder_(report_folder / prefix), prefix_(std::move(prefix)), findings_(findings) {
    attempt(kIndexPath, [&] {
      const auto index = parse<Json>(kIndexPath);
      index_sha256_ = content_sha256(index);
      version_ = index.at("schema_version");
      for (const Json& entry : index.at("evidence")) seals_[entry.at("path")] = from_json<Digest>(entry.at("sha256"));
    });
  }

  const fs::path& folder() const { return folder_; }
  const Digest& index_sha256() const { return index_sha256_; }
  int version() const { return version_; }
  const std::map<std::string, Digest>& seals() const { return seals_; }
  // The files that have been loaded.
  const std::set<std::string>& loaded() const { return loaded_; }
  Findings in(const std::string& file) const { return {findings_, prefix_ + file}; }

  // Whether the evidence so far allows deriving the report.
  bool is_whole() const { return is_whole_; }
  void give_up() { is_whole_ = false; }

  template <class Step>
  bool attempt(const std::string& file, Step step) {
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      give_up();
      return in(file).require(false, Flaw::unreadable, "{}", one_line(error.what()));
    }
  }

  template <class AnyJson>
  AnyJson parse(const fs::path& path) const {
    const std::string content = read_file(folder_ / path);
    require_plain_json(content);
    return AnyJson::parse(content);
  }

  // Holds it against the index.
  Json load(const std::string& path) {
    auto json = parse<Json>(path);
    if (index_sha256_ && loaded_.insert(path).second) {
      const auto seal = seals_.find(path);
      in(path).require(seal != seals_.end() && seal->second == content_sha256(json), Flaw::broken_seal,
                       "its content is not what {} lists", kIndexPath);
    }
    return json;
  }

 private:
  fs::path folder_;
  std::string prefix_;
  std::vector<Finding>& findings_;
  Digest index_sha256_;
  int version_ = kEvidenceVersion;
  std::map<std::string, Digest> seals_;
  std::set<std::string> loaded_ = {kIndexPath};
  bool is_whole_ = true;
};

}  // namespace ksweep
