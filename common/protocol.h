// The messages between a coordinator and its workers and clients. Any of them may be lost, late or repeated.
#pragma once

#include "common/requests.h"

namespace ksweep {

constexpr std::uint32_t kProtocolVersion = 4;
constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;

// A draining worker finishes the jobs that it has started. A leaving one has stopped them.
KSWEEP_ENUM(Intent, working, draining, leaving)

// From a worker, every second. The first one brings it into the fleet.
struct Heartbeat {
  Profile profile;
  std::uint64_t number = 0;
  Intent intent = Intent::working;
  std::vector<Lease> waiting;
  std::vector<Lease> started;  // and perhaps finished
  std::uint64_t heard = 0;     // the number of the last that was answered
  KSWEEP_FIELDS(Heartbeat, profile, number, intent, waiting, started, heard);
};

// The answer to a heartbeat. A connection keeps its order, so what was sent before an answered heartbeat and has had no
// effect is lost. That, and no timer, is what makes either side send again.
struct Heard {
  std::uint64_t incarnation = 0;
  std::uint64_t number = 0;
  bool drain = false;
  KSWEEP_FIELDS(Heard, incarnation, number, drain);
};

struct Assign {
  Lease lease = 0;
  Job job;
  std::uint64_t incarnation = 0;
  // The job was on a worker that was lost. It runs with no other, and only once the coordinator has heard that it
  // starts, so that the loss of this worker too would be known to be its doing.
  bool alone = false;
  std::uint32_t gpus = 0;  // of the worker, that could run it
  KSWEEP_FIELDS(Assign, lease, job, incarnation, alone, gpus);
};

// From a worker, and again until it is released. The coordinator asks for those of the outcome's blobs that it lacks.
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

// Between a worker and the coordinator, a blob travels only for a lease whose job reads or wrote it.
struct GetChunk {
  Digest blob;
  std::uint64_t offset = 0;
  Lease lease = 0;
  KSWEEP_FIELDS(GetChunk, blob, offset, lease);
};

struct Chunk {
  Digest blob;
  std::uint64_t offset = 0;
  std::uint64_t total = 0;
  std::string data;
  Lease lease = 0;
  KSWEEP_FIELDS(Chunk, blob, offset, total, data, lease);
};

// `usage` is the asker's mistake, and `shut_out` means that nothing it sends will be accepted.
KSWEEP_ENUM(Ground, trouble, usage, shut_out)

struct Refusal {
  std::string reason;
  Digest blob;  // if it is a blob that cannot be had or stored
  Ground ground = Ground::trouble;
  KSWEEP_FIELDS(Refusal, reason, blob, ground);
};

using Message = std::variant<Refusal, Heartbeat, Assign, Finished, Release, GetChunk, Chunk, Missing, Submit, Heard,
                             Join, Joined, NewToken, Door, AskSweeps, Sweeps, Cancel, AskWorkers, Workers, Drain,
                             Revoke, AskSnapshot, Snapshot, AskCases, Cases, Collect, Collected>;

// All that any version can read of another's envelope.
struct Preamble {
  std::uint32_t version = 0;
  KSWEEP_FIELDS(Preamble, version);
};

// One ZeroMQ frame.
struct Envelope {
  std::uint32_t version = kProtocolVersion;
  std::vector<Message> messages;
  std::uint64_t request = 0;  // chosen by a client, and repeated in the reply
  KSWEEP_FIELDS(Envelope, version, messages, request);
};

}  // namespace ksweep
