#include "coordinator/schedule/placement.h"

#include <algorithm>
#include <list>

namespace ksweep {
namespace {

using Grant = std::function<void(Worker&, TaskPtr, bool ahead)>;

// A queue, and the workers that have room for its tasks, the least loaded first.
struct Offer {
  Queue* queue;
  std::size_t depth;  // 0: only free slots count
  std::list<Worker*> workers;

  bool has_room(const Worker& worker) const {
    if (worker.leases.size() >= worker.profile.host.slots * (1 + depth) || !worker.takes_jobs()) return false;
    Footprint wanted = worker.footprint(**queue->tasks.begin());
    wanted.sharing = Sharing::all;
    wanted.is_heat |= queue->exclusive;
    wanted.gpus *= 1 + depth;
    return wanted.gpu ? wanted.fits_among(worker.leases) : Footprint{worker.sharing}.tolerates(wanted);
  }

  // Within a sweep, what few workers can do goes first, so that hosts with devices leave compiles to those without.
  // Then earlier kinds of job, so that compiles are out of the way when timing begins.
  auto rank() const { return std::tuple(queue->account->rank(), queue->worker_class->workers.size(), queue->kind); }
};

std::size_t inputs_lacking(const Worker& worker, const Task& task) {
  return std::ranges::count_if(task.inputs,
                               [&](const Digest& blob) { return !worker.blobs.contains(std::hash<Digest>{}(blob)); });
}

// A task returns to a worker that it failed on only if there is no other.
bool shuns(const Task& task, const Worker& worker) {
  const auto failed_on = [&](const Worker* one) { return std::ranges::count(task.failed_on, one->name()) > 0; };
  return failed_on(&worker) && std::ranges::any_of(task.queue->worker_class->workers, [&](const Worker* other) {
           return other->takes_jobs() && !failed_on(other);
         });
}

bool must_wait(const Worker& worker, const Task& task) {
  if (worker.leases.size() >= worker.profile.host.slots) return true;
  const Footprint footprint = worker.footprint(task);
  return (footprint.sharing != Sharing::all || footprint.gpu) && !footprint.fits_among(worker.leases);
}

// One that can start it now and has its blobs, as far as there is one.
std::list<Worker*>::iterator choose_worker(Offer& offer, const Task& task) {
  auto best = offer.workers.end();
  std::pair<bool, std::size_t> least;
  for (auto next = offer.workers.begin(); next != offer.workers.end();) {
    if (!offer.has_room(**next)) {
      next = offer.workers.erase(next);
      continue;
    }
    if (!shuns(task, **next)) {
      if (offer.depth > 0) return next;
      const std::pair cost(must_wait(**next, task), inputs_lacking(**next, task));
      if (!cost.first && cost.second == 0) return next;
      if (best == offer.workers.end() || cost < least) std::tie(best, least) = std::tie(next, cost);
    }
    ++next;
  }
  return best;
}

// The first, unless the worker has the blobs of one that is close behind and about as long.
TaskPtr take_task(Queue& queue, const Worker& worker) {
  constexpr int kLookAhead = 16;
  const double shortest = (*queue.tasks.begin())->expected_seconds / 2;
  auto task = queue.tasks.begin();
  for (int i = 0; i < kLookAhead && task != queue.tasks.end() && (*task)->expected_seconds >= shortest; ++i, ++task) {
    if (inputs_lacking(worker, **task) == 0 && !shuns(**task, worker)) return queue.tasks.extract(task).value();
  }
  return queue.tasks.extract(queue.tasks.begin()).value();
}

void serve(std::vector<Offer> offers, const Grant& grant) {
  while (!offers.empty()) {
    const auto offer = std::ranges::min_element(offers, {}, &Offer::rank);
    Queue& queue = *offer->queue;
    const auto chosen = queue.tasks.empty() ? offer->workers.end() : choose_worker(*offer, **queue.tasks.begin());
    if (chosen == offer->workers.end()) {
      offers.erase(offer);
      continue;
    }
    Worker& worker = **chosen;
    offer->workers.splice(offer->workers.end(), offer->workers, chosen);
    for (std::size_t run = queue.run(); run > 0 && !queue.tasks.empty(); --run) {
      TaskPtr task = take_task(queue, worker);
      const bool ahead = must_wait(worker, *task);
      grant(worker, std::move(task), ahead);
      if (!queue.tasks.empty() && shuns(**queue.tasks.begin(), worker)) break;
    }
  }
}

Offer offer_of(Queue& queue, std::size_t depth, const std::unordered_set<const Worker*>& spared = {}) {
  Offer offer{&queue, depth};
  for (Worker* worker : queue.worker_class->workers) {
    if (offer.has_room(*worker) && !spared.contains(worker)) offer.workers.push_back(worker);
  }
  offer.workers.sort([](const Worker* a, const Worker* b) {
    return a->leases.size() * b->profile.host.slots < b->leases.size() * a->profile.host.slots;
  });
  return offer;
}

}  // namespace

void place_tasks(Backlog& backlog, const Grant& grant) {
  std::vector<Offer> offers;
  for (Queue* queue : backlog.waiting()) offers.push_back(offer_of(*queue, 0));
  serve(std::exchange(offers, {}), grant);

  // Short jobs are sent ahead, but not to a worker for whose next free slot longer ones compete.
  const std::vector<Queue*> left = backlog.waiting();
  if (std::ranges::none_of(left, &Queue::depth)) return;
  std::unordered_set<const Worker*> contested;
  for (const Queue* queue : left) {
    if (queue->depth() == 0) contested.insert(queue->worker_class->workers.begin(), queue->worker_class->workers.end());
  }
  for (Queue* queue : left) {
    if (queue->depth() > 0) offers.push_back(offer_of(*queue, queue->depth(), contested));
  }
  serve(std::move(offers), grant);
}

}  // namespace ksweep
