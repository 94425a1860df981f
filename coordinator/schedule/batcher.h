#pragma once

#include <functional>
#include <map>

#include "common/plan.h"

namespace ksweep {

// Cuts a plan's cases into the batches and strands that a sweep works through.
class Batcher {
 public:
  // Keeps a batch as a blob.
  using Keep = std::function<Digest(const CaseBatch&)>;

  explicit Batcher(Keep keep) : keep_(std::move(keep)) {}

  void add(Case planned);
  Plan complete(Plan plan);

 private:
  void close_batch();

  Keep keep_;
  Plan cut_;
  CaseBatch batch_;
  std::size_t results_in_batch_ = 0;
  std::map<Digest, std::size_t> strands_;
};

// Throws UsageError unless the plan's batches and strands are as a Batcher makes them.
void check_plan(const Plan& plan);

}  // namespace ksweep
