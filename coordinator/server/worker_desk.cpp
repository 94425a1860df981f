#include "coordinator/server/worker_desk.h"

#include <algorithm>

#include "common/process.h"
#include "common/text.h"
#include "coordinator/schedule/answers.h"

namespace ksweep {

std::string WorkerDesk::name_of(const Request& request) const {
  if (request.caller.rank == Rank::worker) return request.caller.name;
  const auto found = std::ranges::find(local_workers_, request.route, [](const auto& entry) { return entry.second; });
  return found == local_workers_.end() ? "" : found->first;
}

void WorkerDesk::handle(const Request& request, Heartbeat beat) {
  Host& host = beat.profile.host;
  if (request.caller.rank == Rank::worker) {
    host.worker = request.caller.name;
  } else if (!office_.closed && office_.doorkeeper.role_of(host.worker)) {
    return office_.reply(
        request,
        Refusal{fmt::format("the name `{}` is in use; choose another with --name", host.worker), {}, Ground::shut_out});
  } else {
    local_workers_[host.worker] = request.route;
  }
  host.slots = std::clamp(host.slots, 1U, kMostSlots);
  dispatcher_.on_heartbeat(request.route, beat);
}

void WorkerDesk::handle(const Request& request, Finished finished) {
  const Lease lease = finished.lease;
  finished.outcome.ended = unix_seconds();
  for (const Digest& blob : dispatcher_.on_finished(name_of(request), std::move(finished)))
    office_.reply(request, GetChunk{blob, office_.store.blobs().received(blob), lease});
}

void WorkerDesk::handle(const Request& request, const GetChunk& wanted) {
  const std::string name = name_of(request);
  Held* held = dispatcher_.held(name, wanted.lease);
  if (held == nullptr || !held->task) return;
  try {
    if (held->readable.empty()) held->readable = readable_for(held->task->job, office_.store);
    if (!std::ranges::binary_search(held->readable, wanted.blob))
      return office_.reply(request, Refusal{"that blob is not an input of the job", wanted.blob});
    if (wanted.offset > BlobStore::kMaxBytes) return;
    office_.reply(request, office_.read_chunk(wanted));
  } catch (const Error& error) {
    dispatcher_.fail(name, wanted.lease, one_line(error.what()));
  }
}

void WorkerDesk::handle(const Request& request, const Chunk& chunk) {
  const std::string name = name_of(request);
  const Held* held = dispatcher_.held(name, chunk.lease);
  if (held == nullptr || std::ranges::count(held->awaited, chunk.blob) == 0 ||
      chunk.offset != office_.store.blobs().received(chunk.blob))
    return;
  try {
    if (const auto next = office_.store_chunk(chunk)) office_.reply(request, GetChunk{chunk.blob, *next, chunk.lease});
  } catch (const DamagedBlob& error) {
    dispatcher_.on_finished(name, {chunk.lease, {Aborted{error.what()}}});
  } catch (const Error& error) {
    // In a fleet the worker keeps its outcome, and offers it again.
    if (office_.closed) throw StoreFailure(error.what());
    office_.reply(request, Refusal{error.what(), chunk.blob});
  }
}

}  // namespace ksweep
