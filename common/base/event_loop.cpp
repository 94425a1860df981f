#include "common/base/event_loop.h"

#include <uv.h>

#include "common/base/error.h"

namespace ksweep {

struct EventLoop::HandleState {
  uv_any_handle uv{};
  EventLoop* loop = nullptr;
  Callback callback;

  template <class UvHandle, class... Ignored>
  static void fire(UvHandle* handle, Ignored... /*details*/) {
    auto* state = static_cast<HandleState*>(handle->data);
    if (state->loop->exception_) return;
    try {
      state->callback();
    } catch (...) {
      state->loop->exception_ = std::current_exception();
      state->loop->stop();
    }
  }

  static void close(HandleState* state) {
    const uv_close_cb destroy = [](uv_handle_t* handle) { delete static_cast<HandleState*>(handle->data); };
    if (state->uv.handle.loop == nullptr) {
      destroy(&state->uv.handle);
      return;
    }
    if (state->uv.handle.type == UV_SIGNAL) {
      sigset_t held;
      sigemptyset(&held);
      sigaddset(&held, state->uv.signal.signum);
      pthread_sigmask(SIG_BLOCK, &held, nullptr);
    }
    uv_close(&state->uv.handle, destroy);
  }
};

namespace {

void check(int status) {
  if (status < 0) throw Error("libuv: {}", uv_strerror(status));
}

}  // namespace

EventLoop::EventLoop() : loop_(std::make_unique<uv_loop_t>()) {
  check(uv_loop_init(loop_.get()));
  waker_ = make_handle([] {});
  check(uv_async_init(loop_.get(), &(*waker_)->uv.async, nullptr));
}

EventLoop::~EventLoop() {
  waker_.reset();
  uv_run(loop_.get(), UV_RUN_NOWAIT);
  uv_loop_close(loop_.get());
}

EventLoop::Handle EventLoop::make_handle(Callback callback) {
  Handle handle(new HandleState{.loop = this, .callback = std::move(callback)}, HandleState::close);
  handle->uv.handle.data = handle.get();
  return handle;
}

EventLoop::Handle EventLoop::on_readable(int fd, Callback callback) {
  Handle handle = make_handle(std::move(callback));
  check(uv_poll_init(loop_.get(), &handle->uv.poll, fd));
  check(uv_poll_start(&handle->uv.poll, UV_READABLE, HandleState::fire));
  return handle;
}

EventLoop::Handle EventLoop::on_signal(int signal, Callback callback) {
  Handle handle = make_handle(std::move(callback));
  check(uv_signal_init(loop_.get(), &handle->uv.signal));
  check(uv_signal_start(&handle->uv.signal, HandleState::fire, signal));
  return handle;
}

EventLoop::Handle EventLoop::every(std::chrono::milliseconds period, Callback callback) {
  Handle handle = make_handle(std::move(callback));
  check(uv_timer_init(loop_.get(), &handle->uv.timer));
  check(uv_timer_start(&handle->uv.timer, HandleState::fire, period.count(), period.count()));
  return handle;
}

EventLoop::Handle EventLoop::before_waiting(Callback callback) {
  Handle handle = make_handle(std::move(callback));
  check(uv_prepare_init(loop_.get(), &handle->uv.prepare));
  check(uv_prepare_start(&handle->uv.prepare, HandleState::fire));
  return handle;
}

void EventLoop::run() {
  uv_run(loop_.get(), UV_RUN_DEFAULT);
  if (exception_) std::rethrow_exception(exception_);
}

void EventLoop::stop() { uv_stop(loop_.get()); }

void EventLoop::wake() { uv_async_send(&(*waker_)->uv.async); }

}  // namespace ksweep
