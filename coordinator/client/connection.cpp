#include "coordinator/client/connection.h"

#include <algorithm>

#include "common/base/state_dir.h"

namespace ksweep {
namespace {

Chunk chunk_of(const Digest& blob, const Bundle::Content& content, std::uint64_t offset) {
  if (const auto* file = std::get_if<fs::path>(&content)) return read_chunk({blob, offset}, *file);
  const auto& bytes = std::get<std::string>(content);
  return {blob, offset, bytes.size(), bytes.substr(offset, kChunkBytes)};
}

// The coordinator catches up now and then, which bounds what both sides queue.
void upload(Client& client, const std::vector<Digest>& blobs, const Bundle& bundle) {
  constexpr std::size_t kBytesInFlight = 8 * kChunkBytes;
  constexpr std::size_t kLeastCost = kBytesInFlight / 256;
  std::size_t in_flight = 0;
  for (const Digest& blob : blobs) {
    const auto content = bundle.blobs().find(blob);
    if (content == bundle.blobs().end()) throw Error("the coordinator asks for a file that the sweep does not have");
    for (std::uint64_t offset = 0, total = 1; offset < total; offset += kChunkBytes) {
      Chunk chunk = chunk_of(blob, content->second, offset);
      total = chunk.total;
      in_flight += std::max(chunk.data.size(), kLeastCost);
      client.post(std::move(chunk));
      if (in_flight < kBytesInFlight) continue;
      client.ask<Missing>(Missing{});
      in_flight = 0;
    }
  }
}

Progress only_sweep(Message reply) {
  auto* told = std::get_if<Sweeps>(&reply);
  if (told == nullptr || told->sweeps.size() != 1) throw Error("the coordinator's reply does not fit the request");
  return std::move(told->sweeps.front());
}

}  // namespace

bool is_served(const fs::path& state) { return DirectoryLock::is_held(coordinator_dir(state), kServingLock); }

Destination coordinator_of(const fs::path& state) {
  const auto login = is_served(state) ? std::nullopt : load_credentials(client_dir(state));
  return login ? Destination(*login) : Destination(coordinator_dir(state));
}

Progress submit_sweep(Client& client, Submit submit, const Bundle& bundle) {
  constexpr int kMostRounds = 10;
  submit.nonce = random_digest();
  for (const auto& [blob, content] : bundle.blobs()) submit.blobs.push_back(blob);
  for (int round = 0; round < kMostRounds; ++round) {
    Message reply = client.exchange(submit);
    const auto* missing = std::get_if<Missing>(&reply);
    if (missing == nullptr) return only_sweep(std::move(reply));
    upload(client, missing->blobs, bundle);
  }
  throw Error("the sweep's files did not reach the coordinator in {} tries", kMostRounds);
}

Progress follow_sweep(Client& client, Progress progress, const std::function<void(const Progress&)>& show) {
  for (show(progress); progress.state == SweepState::running; show(progress))
    progress = only_sweep(client.exchange(AskSweeps{progress.sweep, /*hold=*/true}));
  return progress;
}

std::string RemoteArchive::blob(const Digest& blob) {
  std::string bytes;
  for (bool more = true; more;) {
    const auto chunk = client_.ask<Chunk>(GetChunk{blob, bytes.size()});
    bytes += chunk.data;
    more = !chunk.data.empty() && bytes.size() < std::min(chunk.total, BlobStore::kMaxBytes);
  }
  if (sha256(bytes) != blob) throw Error("the blob {} came from the coordinator damaged", blob.hex());
  return bytes;
}

}  // namespace ksweep
