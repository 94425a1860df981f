#pragma once

#include <set>

#include "common/base/files.h"
#include "coordinator/evidence/findings.h"
#include "coordinator/folder/evidence_files.h"

namespace ksweep {

// Reads the files of one folder of evidence for an audit, and checks each against the folder's index.
class EvidenceReader {
 public:
  // Reads the index. `prefix` leads from the report's folder to that of the evidence.
  EvidenceReader(const fs::path& report_folder, std::string prefix, std::vector<Finding>& findings);

  const fs::path& folder() const { return folder_; }
  const Digest& index_sha256() const { return index_sha256_; }
  int version() const { return version_; }
  // What the index lists, by path.
  const std::map<std::string, Digest>& hashes() const { return hashes_; }
  // The files that have been loaded.
  const std::set<std::string>& loaded() const { return loaded_; }

  Findings in(const std::string& file) const { return {findings_, prefix_ + file}; }

  // Whether the evidence so far allows deriving the report.
  bool is_whole() const { return is_whole_; }
  void give_up() { is_whole_ = false; }
  // Makes what the action throws a finding about the file, and gives up. Returns whether it threw nothing.
  bool attempt(const std::string& file, const std::function<void()>& action);

  // Adds a finding unless the index lists the file with that hash of its content.
  void check_hash(const std::string& path, const Digest& sha256);

  template <class T>
  T load(const std::string& path) {
    T value;
    load(path, &value, json_type_of<T>());
    return value;
  }

 private:
  void load(const std::string& path, void* value, const JsonType& type);

  fs::path folder_;
  std::string prefix_;
  std::vector<Finding>& findings_;
  Digest index_sha256_;
  int version_ = kEvidenceVersion;
  std::map<std::string, Digest> hashes_;
  std::set<std::string> loaded_ = {kIndexPath};
  bool is_whole_ = true;
};

}  // namespace ksweep
