#pragma once

#include "coordinator/schedule/ports.h"

namespace ksweep {

// Reads a plan's cases as there is room for them, so that a sweep of any size takes the same memory. It passes over
// those that are recorded.
class Window {
 public:
  using Start = std::function<void(std::size_t group, std::uint64_t position, Case planned)>;

  Window(SweepId sweep, Plan plan, SchedulerStore& store)
      : sweep_(sweep), plan_(std::move(plan)), store_(store), cursors_(plan_.groups.size()) {}

  const Plan& plan() const { return plan_; }

  // Starts cases until each group has that many results open. Returns true if it stopped early to let others have a
  // turn.
  bool fill(std::uint64_t results, const Start& start);
  void leave(std::size_t group, std::uint64_t results) { cursors_[group].open_results -= results; }
  bool is_through() const;

  // Batches that cannot be read. They are left alone until retry().
  std::vector<Wait> waits() const;
  void retry();

 private:
  struct Cursor {
    std::size_t next = 0;
    std::uint64_t open_results = 0;
    std::string trouble;
  };

  // Returns whether it had to read the batch.
  bool open_batch(std::size_t group, const Start& start);

  SweepId sweep_;
  Plan plan_;
  SchedulerStore& store_;
  std::vector<Cursor> cursors_;
};

}  // namespace ksweep
