// The messages between a coordinator and its workers and clients. Any of them may be lost, late or repeated.
#pragma once

#include "common/base/blob_store.h"
#include "common/model/requests.h"

namespace ksweep {

constexpr std::uint32_t kProtocolVersion = 6;

// A draining worker finishes the jobs that it has started. A leaving one has stopped them.
KSWEEP_ENUM(Intent, working, draining, leaving)

// From a worker, every second. The first one brings it into the fleet.
struct Heartbeat {
  Profile profile;
  std::uint64_t number = 0;
  Intent intent = Intent::working;
  std::vector<Lease> waiting;
  std::vector<Lease> started;      // and perhaps finished
  std::uint64_t acknowledged = 0;  // the number of the last heartbeat that was answered
};

// The answer to a heartbeat. A connection keeps its order, so what was sent before an answered heartbeat and has had no
// effect is lost. That, and no timer, is what makes either side send again.
struct HeartbeatAck {
  std::uint64_t incarnation = 0;
  std::uint64_t number = 0;
  bool drain = false;
};

struct Assign {
  Lease lease = 0;
  Job job;
  std::uint64_t incarnation = 0;
  // The job was on a worker that was lost. It runs with no other, and only once the coordinator has heard that it
  // starts, so that the loss of this worker too would be known to be its doing.
  bool alone = false;
  std::uint32_t gpus = 0;  // of the worker, that could run it
};

// From a worker, and again until it is released. The coordinator asks for those of the outcome's blobs that it lacks.
struct Finished {
  Lease lease = 0;
  Outcome outcome;
};

// To a worker: its outcome is durable, or nobody wants it. Either way the worker stops and forgets the job.
struct Release {
  Lease lease = 0;
};

// `usage` is the asker's mistake, and `access_denied` means that nothing it sends will be accepted.
KSWEEP_ENUM(RefusalKind, failure, usage, access_denied)

struct Refusal {
  std::string reason;
  Digest blob;  // if it is a blob that cannot be had or stored
  RefusalKind kind = RefusalKind::failure;
};

using Message = std::variant<Refusal, Heartbeat, Assign, Finished, Release, GetChunk, Chunk, Missing, Submit,
                             HeartbeatAck, Join, Joined, NewToken, Endpoint, AskSweeps, Sweeps, Cancel, AskWorkers,
                             Workers, Drain, Revoke, AskSnapshot, Snapshot, AskCases, Cases, Collect, Collected>;

// All that any version can read of another's envelope.
struct Preamble {
  std::uint32_t version = 0;
};

// One ZeroMQ frame.
struct Envelope {
  std::uint32_t version = kProtocolVersion;
  std::vector<Message> messages;
  std::uint64_t request = 0;  // chosen by a client, and repeated in the reply
};

}  // namespace ksweep
