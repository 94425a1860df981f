#include "coordinator/server/client_handler.h"

#include "common/base/process.h"
#include "common/base/text.h"
#include "coordinator/store/garbage.h"

namespace ksweep {

void ClientHandler::handle(const Request& request, const Digest& token_key, const Join& join) {
  const bool is_repeated = context_.authenticator.identify(join.key).kind != CallerKind::stranger;
  const auto is_present = [&](const std::string& name) {
    const Worker* worker = registry().find(name);
    return worker != nullptr && worker->silent <= Worker::kQuietTicks;
  };
  const std::string name = context_.authenticator.join(token_key, join, unix_seconds(), is_present);
  if (!is_repeated && !name.empty()) {
    if (Worker* replaced = registry().find(name)) context_.scheduler.dispatcher().dismiss(*replaced);
    context_.note(fmt::format("{} has joined as a {}", name, name_of(join.role)));
  }
  context_.reply(request, Joined{name});
}

void ClientHandler::handle(const Request& request, const NewToken& token) {
  if (context_.closed) throw Error("that state folder is in use by `ksweep run`; tokens come from `ksweep serve`");
  context_.authenticator.issue(token, unix_seconds());
  context_.note(fmt::format("a {}'s token is issued, for {}", name_of(token.role), format_span(token.ttl_seconds)));
  context_.reply(request, context_.endpoint);
}

void ClientHandler::handle(const Request& request, Missing asked) {
  std::erase_if(asked.blobs, [&](const Digest& blob) { return store_.has_blob(blob); });
  context_.reply(request, std::move(asked));
}

void ClientHandler::handle(const Request& /*request*/, const Chunk& chunk) { context_.store_chunk(chunk); }

void ClientHandler::handle(const Request& request, const GetChunk& wanted) {
  context_.reply(request, context_.read_chunk(wanted));
}

void ClientHandler::handle(const Request& request, const Submit& submit) {
  constexpr double kLongestBudget = 1e9;
  if (submit.options.local != context_.closed)
    throw Error("that state folder is in use by `ksweep run`, which takes no other sweep");
  if (!submit.nonce || !(submit.options.budget_seconds >= 0 && submit.options.budget_seconds < kLongestBudget))
    throw UsageError("the submission is malformed");
  Missing missing{submit.blobs};
  std::erase_if(missing.blobs, [&](const Digest& blob) { return store_.has_blob(blob); });
  if (!missing.blobs.empty()) return context_.reply(request, std::move(missing));
  const SweepId sweep = store_.admit(submit, request.caller.name, unix_seconds());
  if (store_.progress(sweep).state == SweepState::running) context_.scheduler.start(store_.open_sweep(sweep));
  untold_.emplace_back(request, AskSweeps{sweep});
}

void ClientHandler::handle(const Request& request, const AskSweeps& asked) {
  untold_.emplace_back(request, AskSweeps{asked.sweep == 0 ? 0 : store_.existing(asked.sweep), asked.hold});
}

void ClientHandler::handle(const Request& request, const Cancel& cancel) {
  const Progress present = store_.progress(store_.existing(cancel.sweep));
  if (request.caller.kind != CallerKind::owner && present.owner != request.caller.name)
    throw Error("sweep {} is not yours; it can be cancelled on the coordinator's host", present.sweep);
  if (present.state == SweepState::running) {
    context_.scheduler.cancel(present.sweep, request.caller.name.empty()
                                                 ? "the sweep was cancelled"
                                                 : "the sweep was cancelled by " + request.caller.name);
  }
  untold_.emplace_back(request, AskSweeps{present.sweep});
}

Progress ClientHandler::progress(SweepId sweep) {
  Progress progress = store_.progress(sweep);
  if (const Sweep* running = context_.scheduler.find(sweep)) {
    running->describe(progress);
    if (!context_.disk_trouble.empty())
      progress.waits.push_back({"the coordinator cannot store what it is sent: " + context_.disk_trouble, true});
  } else if (progress.state == SweepState::running) {
    progress.waits.push_back({store_.open_sweep(sweep).options.local
                                  ? "it is a `ksweep run` that was interrupted; the same command resumes it"
                                  : "it goes on when `ksweep serve` runs",
                              true});
  }
  return progress;
}

void ClientHandler::tell_progress(bool everybody) {
  std::erase_if(untold_, [&](const auto& entry) {
    const auto& [request, asked] = entry;
    const bool is_idle = asked.hold && !everybody;
    if (is_idle && context_.scheduler.find(asked.sweep) != nullptr) return false;
    Sweeps told;
    for (const SweepId sweep : asked.sweep == 0 ? store_.current_sweeps() : std::vector{asked.sweep})
      told.sweeps.push_back(progress(sweep));
    if (is_idle && !told.sweeps.empty() && told.sweeps[0].state == SweepState::running) return false;
    context_.reply(request, std::move(told));
    return true;
  });
}

void ClientHandler::handle(const Request& request, const AskWorkers& asked) {
  Workers listed;
  for (const auto& [name, worker] : registry().workers()) listed.workers.push_back(worker.status());
  for (std::string& name : context_.authenticator.names(Role::worker)) {
    if (registry().find(name) == nullptr) listed.workers.push_back({{.host = {.worker = std::move(name)}}});
  }
  if (asked.with_users) listed.users = context_.authenticator.names(Role::user);
  context_.reply(request, std::move(listed));
}

void ClientHandler::handle(const Request& request, const Drain& drain) {
  Workers listed;
  if (Worker* worker = registry().find(drain.name)) {
    context_.scheduler.dispatcher().drain(*worker);
    listed.workers.push_back(worker->status());
  } else if (context_.authenticator.role_of(drain.name) != Role::worker) {
    throw UsageError("there is no worker `{}`; `ksweep workers` lists them", one_line(drain.name));
  }
  context_.reply(request, std::move(listed));
}

void ClientHandler::handle(const Request& request, const Revoke& revoke) {
  if (revoke.tokens) {
    context_.authenticator.revoke_tokens();
  } else {
    if (registry().find(revoke.name) != nullptr && !context_.authenticator.role_of(revoke.name))
      throw UsageError("{} has no key to revoke: it uses the coordinator's own state folder; end its process",
                       one_line(revoke.name));
    context_.authenticator.revoke(revoke.name);
    if (Worker* worker = registry().find(revoke.name)) context_.scheduler.dispatcher().dismiss(*worker);
  }
  context_.note(revoke.tokens ? "all tokens are revoked" : revoke.name + " is revoked");
  context_.reply(request, Workers{});
}

void ClientHandler::handle(const Request& request, const AskSnapshot& asked) {
  context_.reply(request, store_.snapshot(asked.sweep));
}

void ClientHandler::handle(const Request& request, const AskCases& asked) {
  context_.reply(request, store_.cases(asked));
}

void ClientHandler::handle(const Request& request, const Collect& collect) {
  if (context_.closed) throw Error("that state folder is in use by `ksweep run`; try again when it has ended");
  context_.scheduler.tally();
  tell_progress(/*everybody=*/true);
  context_.reply(request, collect_garbage(store_, collect));
}

}  // namespace ksweep
