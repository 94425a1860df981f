#include "coordinator/server/worker_handler.h"

#include <algorithm>

#include "common/base/process.h"
#include "common/base/text.h"
#include "coordinator/schedule/answers.h"

namespace ksweep {

std::string WorkerHandler::name_of(const Request& request) const {
  if (request.caller.kind == CallerKind::worker) return request.caller.name;
  const auto found = std::ranges::find(local_workers_, request.route, [](const auto& entry) { return entry.second; });
  return found == local_workers_.end() ? "" : found->first;
}

void WorkerHandler::handle(const Request& request, Heartbeat beat) {
  Host& host = beat.profile.host;
  if (request.caller.kind == CallerKind::worker) {
    host.worker = request.caller.name;
  } else if (!context_.closed && context_.authenticator.role_of(host.worker)) {
    return context_.reply(request,
                          Refusal{fmt::format("the name `{}` is in use; choose another with --name", host.worker),
                                  {},
                                  RefusalKind::access_denied});
  } else {
    local_workers_[host.worker] = request.route;
  }
  host.slots = std::clamp(host.slots, 1U, kMostSlots);
  dispatcher_.on_heartbeat(request.route, beat);
}

void WorkerHandler::handle(const Request& request, Finished finished) {
  const Lease lease = finished.lease;
  finished.outcome.ended = unix_seconds();
  for (const Digest& blob : dispatcher_.on_finished(name_of(request), std::move(finished)))
    context_.reply(request, GetChunk{blob, context_.store.blobs().received(blob), lease});
}

void WorkerHandler::handle(const Request& request, const GetChunk& wanted) {
  const std::string name = name_of(request);
  ActiveLease* held = dispatcher_.held(name, wanted.lease);
  if (held == nullptr || !held->task) return;
  try {
    if (held->readable.empty()) held->readable = readable_for(held->task->job, context_.store);
    if (!std::ranges::binary_search(held->readable, wanted.blob))
      return context_.reply(request, Refusal{"that blob is not an input of the job", wanted.blob});
    if (wanted.offset > BlobStore::kMaxBytes) return;
    context_.reply(request, context_.read_chunk(wanted));
  } catch (const Error& error) {
    dispatcher_.fail(name, wanted.lease, one_line(error.what()));
  }
}

void WorkerHandler::handle(const Request& request, const Chunk& chunk) {
  const std::string name = name_of(request);
  const ActiveLease* held = dispatcher_.held(name, chunk.lease);
  if (held == nullptr || std::ranges::count(held->awaited, chunk.blob) == 0 ||
      chunk.offset != context_.store.blobs().received(chunk.blob))
    return;
  try {
    if (const auto next = context_.store_chunk(chunk))
      context_.reply(request, GetChunk{chunk.blob, *next, chunk.lease});
  } catch (const DamagedBlob& error) {
    dispatcher_.on_finished(name, {chunk.lease, {Aborted{error.what()}}});
  } catch (const Error& error) {
    // In a fleet the worker keeps its outcome, and offers it again.
    if (context_.closed) throw FatalError(error.what());
    context_.reply(request, Refusal{error.what(), chunk.blob});
  }
}

}  // namespace ksweep
