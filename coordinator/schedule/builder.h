#pragma once

#include "coordinator/schedule/case_needs.h"
#include "coordinator/schedule/compiles.h"

namespace ksweep {

// Takes one sweep's build requests through resolving and compiling, each distinct one once. A Python oracle is only
// resolved, and so is a request for a trace.
class Builder {
 public:
  struct Order {
    Capability toolchain;
    BuildRequest request;
    double timeout_seconds = 0;
    Digest history;
    std::uint64_t most_shared_bytes = 0;  // the rest is as in CompileJob
    bool stops_at_fit = false;
    bool omits_stages = false;
    bool is_confined = false;
  };

  Builder(SweepId sweep, SchedulerStore& store, Dispatcher& dispatcher, Compiles& compiles)
      : sweep_(sweep), store_(store), dispatcher_(dispatcher), compiles_(compiles) {}

  void request(Order order, Once<Built>::Use use);
  // Submits the requests so far, in batches.
  void flush();

  std::size_t requested() const { return requested_; }
  std::size_t finished() const { return finished_; }

 private:
  // Orders by the key of their request.
  using Batch = std::vector<std::pair<Digest, Order>>;

  void submit(Batch batch);
  void compile(const Digest& key, const Order& order, const Outcome& resolved);
  void finish(const Digest& key, Built built);

  SweepId sweep_;
  SchedulerStore& store_;
  Dispatcher& dispatcher_;
  Compiles& compiles_;
  std::map<Digest, Once<Built>> requests_;  // those under way, and the latest others: the store has the rest
  std::map<Digest, Batch> batches_;
  std::size_t requested_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace ksweep
