#include "coordinator/server/client_desk.h"

#include <algorithm>

#include "common/process.h"
#include "common/text.h"
#include "coordinator/store/garbage.h"

namespace ksweep {

void ClientDesk::handle(const Request& request, const Digest& token_key, const Join& join) {
  const bool is_repeated = office_.doorkeeper.identify(join.key).rank != Rank::stranger;
  const auto is_present = [&](const std::string& name) {
    const Worker* worker = roster().find(name);
    return worker != nullptr && worker->silent <= Worker::kQuietTicks;
  };
  const std::string name = office_.doorkeeper.join(token_key, join, unix_seconds(), is_present);
  if (!is_repeated && !name.empty()) {
    if (Worker* replaced = roster().find(name)) office_.scheduler.dispatcher().dismiss(*replaced);
    office_.note(fmt::format("{} has joined as a {}", name, name_of(join.role)));
  }
  office_.reply(request, Joined{name});
}

void ClientDesk::handle(const Request& request, const NewToken& token) {
  if (office_.closed) throw Error("that state folder is in use by `ksweep run`; tokens come from `ksweep serve`");
  office_.doorkeeper.issue(token, unix_seconds());
  office_.note(fmt::format("a {}'s token is issued, for {}", name_of(token.role), format_span(token.ttl_seconds)));
  office_.reply(request, office_.door);
}

void ClientDesk::handle(const Request& request, Missing asked) {
  std::erase_if(asked.blobs, [&](const Digest& blob) { return store_.has_blob(blob); });
  office_.reply(request, std::move(asked));
}

void ClientDesk::handle(const Request& /*request*/, const Chunk& chunk) { office_.store_chunk(chunk); }

void ClientDesk::handle(const Request& request, const GetChunk& wanted) {
  office_.reply(request, office_.read_chunk(wanted));
}

void ClientDesk::handle(const Request& request, const Submit& submit) {
  constexpr double kLongestBudget = 1e9;
  if (submit.terms.local != office_.closed)
    throw Error("that state folder is in use by `ksweep run`, which takes no other sweep");
  if (!submit.nonce || !(submit.terms.budget_seconds >= 0 && submit.terms.budget_seconds < kLongestBudget))
    throw UsageError("the submission is malformed");
  Missing missing{submit.blobs};
  std::erase_if(missing.blobs, [&](const Digest& blob) { return store_.has_blob(blob); });
  if (!missing.blobs.empty()) return office_.reply(request, std::move(missing));
  const SweepId sweep = store_.admit(submit, request.caller.name, unix_seconds());
  if (store_.progress(sweep).state == SweepState::running) office_.scheduler.start(store_.open_sweep(sweep));
  untold_.emplace_back(request, AskSweeps{sweep});
}

void ClientDesk::handle(const Request& request, const AskSweeps& asked) {
  untold_.emplace_back(request, AskSweeps{asked.sweep == 0 ? 0 : store_.existing(asked.sweep), asked.hold});
}

void ClientDesk::handle(const Request& request, const Cancel& cancel) {
  const Progress present = store_.progress(store_.existing(cancel.sweep));
  if (request.caller.rank != Rank::owner && present.owner != request.caller.name)
    throw Error("sweep {} is not yours; it can be cancelled on the coordinator's host", present.sweep);
  if (present.state == SweepState::running) {
    office_.scheduler.cancel(present.sweep, request.caller.name.empty()
                                                ? "the sweep was cancelled"
                                                : "the sweep was cancelled by " + request.caller.name);
  }
  untold_.emplace_back(request, AskSweeps{present.sweep});
}

Progress ClientDesk::progress(SweepId sweep) {
  Progress progress = store_.progress(sweep);
  if (const Sweep* running = office_.scheduler.find(sweep)) {
    running->describe(progress);
    if (!office_.disk_trouble.empty())
      progress.waits.push_back({"the coordinator cannot store what it is sent: " + office_.disk_trouble, true});
  } else if (progress.state == SweepState::running) {
    progress.waits.push_back({store_.open_sweep(sweep).terms.local
                                  ? "it is a `ksweep run` that was interrupted; the same command resumes it"
                                  : "it goes on when `ksweep serve` runs",
                              true});
  }
  return progress;
}

void ClientDesk::tell_progress(bool everybody) {
  std::erase_if(untold_, [&](const auto& entry) {
    const auto& [request, asked] = entry;
    const bool is_idle = asked.hold && !everybody;
    if (is_idle && office_.scheduler.find(asked.sweep) != nullptr) return false;
    Sweeps told;
    for (const SweepId sweep : asked.sweep == 0 ? store_.current_sweeps() : std::vector{asked.sweep})
      told.sweeps.push_back(progress(sweep));
    if (is_idle && !told.sweeps.empty() && told.sweeps[0].state == SweepState::running) return false;
    office_.reply(request, std::move(told));
    return true;
  });
}

void ClientDesk::handle(const Request& request, const AskWorkers& asked) {
  Workers listed;
  for (const auto& [name, worker] : roster().workers()) listed.workers.push_back(worker.status());
  for (std::string& name : office_.doorkeeper.names(Role::worker)) {
    if (roster().find(name) == nullptr) listed.workers.push_back({{.host = {.worker = std::move(name)}}});
  }
  if (asked.with_users) listed.users = office_.doorkeeper.names(Role::user);
  office_.reply(request, std::move(listed));
}

void ClientDesk::handle(const Request& request, const Drain& drain) {
  Workers listed;
  if (Worker* worker = roster().find(drain.name)) {
    office_.scheduler.dispatcher().drain(*worker);
    listed.workers.push_back(worker->status());
  } else if (office_.doorkeeper.role_of(drain.name) != Role::worker) {
    throw UsageError("there is no worker `{}`; `ksweep workers` lists them", one_line(drain.name));
  }
  office_.reply(request, std::move(listed));
}

void ClientDesk::handle(const Request& request, const Revoke& revoke) {
  if (revoke.tokens) {
    office_.doorkeeper.revoke_tokens();
  } else {
    if (roster().find(revoke.name) != nullptr && !office_.doorkeeper.role_of(revoke.name))
      throw UsageError("{} has no key to revoke: it uses the coordinator's own state folder; end its process",
                       one_line(revoke.name));
    office_.doorkeeper.revoke(revoke.name);
    if (Worker* worker = roster().find(revoke.name)) office_.scheduler.dispatcher().dismiss(*worker);
  }
  office_.note(revoke.tokens ? "all tokens are revoked" : revoke.name + " is revoked");
  office_.reply(request, Workers{});
}

void ClientDesk::handle(const Request& request, const AskSnapshot& asked) {
  office_.reply(request, store_.snapshot(asked.sweep));
}

void ClientDesk::handle(const Request& request, const AskCases& asked) { office_.reply(request, store_.cases(asked)); }

void ClientDesk::handle(const Request& request, const Collect& collect) {
  if (office_.closed) throw Error("that state folder is in use by `ksweep run`; try again when it has ended");
  office_.scheduler.tally();
  tell_progress(/*everybody=*/true);
  office_.reply(request, collect_garbage(store_, collect));
}

}  // namespace ksweep
