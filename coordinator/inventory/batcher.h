#pragma once

#include <map>

#include "common/model/plan.h"

namespace ksweep {

// Cuts a plan's cases into the batches and groups that a sweep works through.
class Batcher {
 public:
  // Keeps a batch as a blob.
  using Keep = std::function<Digest(const CaseBatch&)>;

  // Only `with_key` does the plan get its `cases_key`, which takes time.
  explicit Batcher(Keep keep, bool with_key = false) : keep_(std::move(keep)), with_key_(with_key) {}

  void add(Case planned);
  Plan complete(Plan plan);

 private:
  void close_batch();

  Keep keep_;
  bool with_key_;
  Plan cut_;
  CaseBatch batch_;
  std::size_t results_in_batch_ = 0;
  std::map<Digest, std::size_t> groups_;
};

// Equal for cases that need the same of a worker. Stored plans have these keys.
Digest group_key(const Case& planned);

// A plan's `cases_key` after one more case.
Digest extend_cases_key(const Digest& so_far, const Case& planned);

// Throws UsageError unless the plan's batches and groups are as a Batcher makes them.
void check_plan(const Plan& plan);

}  // namespace ksweep
