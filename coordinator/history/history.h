// Follows each result through several sweeps. docs/history.md says what each member means.
#pragma once

#include <map>
#include <mutex>

#include "coordinator/results/difference.h"

namespace ksweep {

struct HistorySweep {
  std::string name;  // as the user gave it
  SweepRow sweep;
  Digest gated_on;
};

// The paired ratio to the report that a sweep was gated on.
struct GateStep {
  double ratio = 1;
  std::optional<Interval> interval;
  Verdict verdict = Verdict::identical;
};

struct HistoryPoint {
  std::uint32_t sweep = 0;  // its position
  Status status = Status::ok;
  Digest object;
  std::vector<Resource> resources;
  std::optional<double> median_us;
  std::optional<Mode> mode;
  std::string toolchain;
  std::string device;
  // These three are since the last sweep that had one.
  bool object_changed = false;
  bool toolchain_changed = false;
  bool device_changed = false;
  std::optional<GateStep> gate;
  std::optional<double> chain;  // the product of the gates' ratios
  bool starts_chain = false;
};

// Changes that no gate called `slower` or `faster`, and that together are a slowdown.
struct AddedUp {
  double ratio = 1;
  Interval interval;
  std::uint32_t changes = 0;
  std::uint32_t since = 0;  // a sweep's position
};

struct ResultHistory : ResultName {
  std::vector<HistoryPoint> sweeps;
  std::optional<AddedUp> added_up;
};

// It keeps about 100 bytes of each result of each sweep.
class History {
 public:
  // The globs choose the results. `count` sweeps are to be added.
  History(std::size_t count, std::vector<std::string> kernels, std::vector<std::string> scenarios)
      : sweeps_(count), kernels_(std::move(kernels)), scenarios_(std::move(scenarios)) {}

  // From any thread. `position` is below the count.
  void add(std::size_t position, std::string name, const Report& report);
  // Once all are added, puts them in time order. Throws UsageError if one sweep was added twice.
  void finish();

  const std::vector<HistorySweep>& sweeps() const { return sweeps_; }
  std::size_t size() const { return results_.size(); }
  ResultHistory result(std::size_t position) const;

 private:
  template <class T>
  class Pool {
   public:
    std::uint32_t add(const std::string& key, const T& value) {
      const auto [found, is_new] = numbers_.try_emplace(key, values_.size());
      if (is_new) values_.push_back(value);
      return found->second;
    }
    const T& at(std::uint32_t number) const { return values_[number]; }

   private:
    std::map<std::string, std::uint32_t> numbers_;
    std::vector<T> values_;
  };

  struct Entry {
    Digest object;
    std::size_t code = 0;  // a hash of all its objects and symbols; 0 if it has none
    std::size_t params = 0;
    double median_us = 0;  // 0 if it was not timed
    double ratio = 0;      // 0 if it was not compared with an earlier report
    float low = 0;         // 0 without an interval
    float high = 0;
    float min_effect = 0;
    std::uint32_t sweep = 0;
    std::uint32_t resources = 0;  // these three are numbers in the pools
    std::uint32_t toolchain = 0;
    std::uint32_t device = 0;
    Status status = Status::ok;
    Mode mode = Mode::e2e_throughput;
    Verdict verdict = Verdict::identical;
  };

  static Entry entry_of(const ResultRow& row, const ComparisonRow* to_previous);
  void add_chain(const std::vector<Entry>& entries, ResultHistory& history) const;

  std::mutex adding_;
  std::vector<HistorySweep> sweeps_;
  std::vector<std::string> kernels_;
  std::vector<std::string> scenarios_;
  std::map<ResultName, std::vector<Entry>> by_name_;
  std::vector<const std::pair<const ResultName, std::vector<Entry>>*> results_;
  Pool<std::vector<Resource>> resources_;
  Pool<std::string> toolchains_;
  Pool<std::string> devices_;
};

}  // namespace ksweep
