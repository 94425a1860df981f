#pragma once

#include "coordinator/schedule/compiles.h"

namespace ksweep {

// A code object, or why there is none.
struct Built {
  Build build;  // without a descriptor, which depends on the launch
  Compiled compiled;
};

// Takes one sweep's build requests through resolving and compiling, each distinct one once.
class Builder {
 public:
  Builder(SweepId sweep, Ledger& ledger, Dispatcher& dispatcher, Compiles& compiles)
      : sweep_(sweep), ledger_(ledger), dispatcher_(dispatcher), compiles_(compiles) {}

  void request(const Capability& toolchain, BuildRequest request, double timeout_seconds, Once<Built>::Use use);
  // Submits the requests so far, in batches.
  void flush();

  std::size_t requested() const { return requests_.size(); }
  std::size_t finished() const { return finished_; }

 private:
  struct Batch {
    ResolveJob job;
    std::vector<Once<Built>*> results;
  };

  void submit(Batch batch);
  void compile(const ResolveJob& job, std::size_t request, const CompileUnit& unit, Once<Built>& result);
  void finish(Once<Built>& result, Built built);

  SweepId sweep_;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  Compiles& compiles_;
  std::map<Digest, Once<Built>> requests_;
  std::map<Digest, Once<Outcome>> units_;
  std::map<Digest, Batch> batches_;
  std::size_t finished_ = 0;
};

}  // namespace ksweep
