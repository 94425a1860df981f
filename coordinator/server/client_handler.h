// Answers users, joiners and the owner. What it throws is sent to the asker as a refusal.
#pragma once

#include "coordinator/server/server_context.h"

namespace ksweep {

class ClientHandler {
 public:
  explicit ClientHandler(ServerContext& context) : context_(context), store_(context.store) {}

  void handle(const Request& request, const Digest& token_key, const Join& join);
  void handle(const Request& request, const NewToken& token);
  void handle(const Request& request, Missing asked);
  void handle(const Request& request, const Chunk& chunk);
  void handle(const Request& request, const GetChunk& wanted);
  void handle(const Request& request, const Submit& submit);
  void handle(const Request& request, const AskSweeps& asked);
  void handle(const Request& request, const Cancel& cancel);
  void handle(const Request& request, const AskWorkers& asked);
  void handle(const Request& request, const Drain& drain);
  void handle(const Request& request, const Revoke& revoke);
  void handle(const Request& request, const AskSnapshot& asked);
  void handle(const Request& request, const AskCases& asked);
  void handle(const Request& request, const Collect& collect);

  // Answers the clients that asked about sweeps, once the scheduler has settled. A client that asked with `hold` is
  // answered only when its sweep has ended, or if `everybody` is true.
  void tell_progress(bool everybody);

 private:
  Progress progress(SweepId sweep);
  WorkerRegistry& registry() { return context_.scheduler.dispatcher().registry(); }

  ServerContext& context_;
  Store& store_;
  std::vector<std::pair<Request, AskSweeps>> untold_;
};

}  // namespace ksweep
