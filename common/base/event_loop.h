// A libuv loop with handles that close themselves and callbacks that may throw.
#pragma once

struct uv_loop_s;
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

namespace ksweep {

class EventLoop {
 public:
  using Callback = std::function<void()>;
  struct HandleState;
  // The callback stops with its handle, which may be dropped from inside it, but must not outlive the loop.
  using Handle = std::unique_ptr<HandleState, void (*)(HandleState*)>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  [[nodiscard]] Handle on_readable(int fd, Callback callback);
  // Once the handle is dropped the signal is blocked, so that another does not cut the process's ending short.
  [[nodiscard]] Handle on_signal(int signal, Callback callback);
  [[nodiscard]] Handle every(std::chrono::milliseconds period, Callback callback);
  // Runs each time before the loop waits.
  [[nodiscard]] Handle before_waiting(Callback callback);

  // Runs until stop(), or until a callback throws, and then throws the same.
  void run();
  void stop();
  // Makes the next wait end at once.
  void wake();

 private:
  Handle make_handle(Callback callback);

  std::unique_ptr<uv_loop_s> loop_;
  std::optional<Handle> waker_;
  std::exception_ptr exception_;
};

}  // namespace ksweep
