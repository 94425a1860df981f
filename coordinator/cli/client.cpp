#include "coordinator/cli/client.h"

#include "common/blob_store.h"
#include "common/error.h"
#include "common/process.h"

namespace ksweep {
namespace {

constexpr double kRepeatSeconds = 10;
// The coordinator catches up after this many, which bounds what both sides queue.
constexpr std::size_t kChunksInFlight = 32;

}  // namespace

std::optional<Message> Client::next_message() {
  watch_();
  auto incoming = socket_.receive(std::chrono::milliseconds(100));
  if (!incoming) return std::nullopt;
  if (const auto* refusal = std::get_if<Refusal>(&incoming->message))
    throw Error("the coordinator refused: {}", refusal->reason);
  return std::move(incoming->message);
}

std::vector<Digest> Client::missing(const std::vector<Digest>& blobs) {
  socket_.send(Missing{blobs});
  while (true) {
    auto message = next_message();
    if (message && std::holds_alternative<Missing>(*message)) return std::get<Missing>(std::move(*message)).blobs;
  }
}

void Client::upload(const Bundle& bundle) {
  std::vector<Digest> blobs;
  for (const auto& [blob, content] : bundle.blobs()) blobs.push_back(blob);
  std::size_t sent = 0;
  const auto send = [&](Chunk chunk) {
    socket_.send(std::move(chunk));
    if (++sent % kChunksInFlight == 0) missing({});
  };
  while (!(blobs = missing(blobs)).empty()) {
    for (const Digest& blob : blobs) {
      const Bundle::Content& content = bundle.blobs().at(blob);
      if (const auto* file = std::get_if<fs::path>(&content)) {
        for_each_chunk(blob, *file, send);
        continue;
      }
      const auto& bytes = std::get<std::string>(content);
      for (std::size_t offset = 0; offset == 0 || offset < bytes.size(); offset += kChunkBytes) {
        send({blob, offset, bytes.size(), bytes.substr(offset, kChunkBytes)});
      }
    }
  }
}

Progress Client::submit_and_wait(const Submit& submit, const std::function<void(const Progress&)>& show) {
  socket_.send(submit);
  Progress progress;
  for (auto heard = Clock::now(); progress.state == SweepState::running;) {
    const auto message = next_message();
    if (message && std::holds_alternative<Progress>(*message)) {
      progress = std::get<Progress>(*message);
      heard = Clock::now();
    } else if (seconds_since(heard) > kRepeatSeconds) {
      socket_.send(submit);
      heard = Clock::now();
    }
    if (progress.sweep != 0) show(progress);
  }
  return progress;
}

}  // namespace ksweep
