// The messages between a coordinator and its workers and clients. Any of them may be lost, late or repeated.
#pragma once

#include "common/job.h"

namespace ksweep {

constexpr std::uint32_t kProtocolVersion = 1;
constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;

// One attempt at one job. No number is used twice, so a result from an attempt that was given up is recognized.
using Lease = std::uint64_t;
using SweepId = std::uint64_t;

struct Host {
  std::string worker;
  std::string hostname;
  std::string system;
  std::string cpu;
  std::uint32_t cores = 0;
  std::uint64_t memory_bytes = 0;
  std::uint32_t slots = 0;
  bool compile_while_timing = false;
  std::string version;
  KSWEEP_FIELDS(Host, worker, hostname, system, cpu, cores, memory_bytes, slots, compile_while_timing, version);
};

// From a worker, regularly. The first one joins it.
struct Heartbeat {
  Host host;
  std::vector<Lease> leases;
  KSWEEP_FIELDS(Heartbeat, host, leases);
};

struct Assign {
  Lease lease = 0;
  Job job;
  KSWEEP_FIELDS(Assign, lease, job);
};

// From a worker, after the outcome's blobs, and again until it is released.
struct Finished {
  Lease lease = 0;
  Outcome outcome;
  KSWEEP_FIELDS(Finished, lease, outcome);
};

// To a worker: its outcome is durable, or nobody wants it. Either way the worker stops and forgets the job.
struct Release {
  Lease lease = 0;
  KSWEEP_FIELDS(Release, lease);
};

struct GetChunk {
  Digest blob;
  std::uint64_t offset = 0;
  KSWEEP_FIELDS(GetChunk, blob, offset);
};

struct Chunk {
  Digest blob;
  std::uint64_t offset = 0;
  std::uint64_t total = 0;
  std::string data;
  KSWEEP_FIELDS(Chunk, blob, offset, total, data);
};

// From a client: which of these does the coordinator lack? The reply is the same message with only those.
struct Missing {
  std::vector<Digest> blobs;
  KSWEEP_FIELDS(Missing, blobs);
};

// From a client, which then receives the sweep's progress until it ends.
struct Submit {
  Plan plan;
  bool resume = false;  // go on with an unfinished sweep of the same plan, if there is one
  KSWEEP_FIELDS(Submit, plan, resume);
};

KSWEEP_ENUM(SweepState, running, finished, cancelled)

struct Progress {
  SweepId sweep = 0;
  SweepState state = SweepState::running;
  std::uint64_t total = 0;  // these count results
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t resumed = 0;  // done before this coordinator started
  std::uint64_t builds = 0;   // distinct build requests seen so far
  std::uint64_t built = 0;
  KSWEEP_FIELDS(Progress, sweep, state, total, done, failed, resumed, builds, built);
};

struct Refusal {
  std::string reason;
  Digest blob;  // if it is a blob that cannot be had
  KSWEEP_FIELDS(Refusal, reason, blob);
};

using Message = std::variant<Refusal, Heartbeat, Assign, Finished, Release, GetChunk, Chunk, Missing, Submit, Progress>;

struct Envelope {
  std::uint32_t version = kProtocolVersion;
  Message message;
  KSWEEP_FIELDS(Envelope, version, message);
};

}  // namespace ksweep
