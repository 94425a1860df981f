#include "common/base/descriptors.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "common/base/error.h"

namespace ksweep {
namespace {

// A message has the numbers as its data, and the files beside them.
struct FilesMessage {
  static constexpr std::size_t kMost = 250;

  explicit FilesMessage(std::size_t count) : data{numbers.data(), count * sizeof(int)} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(data.iov_len);
  }

  std::array<int, kMost> numbers{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMost * sizeof(int))> control{};
  iovec data;
  msghdr header{};
};

}  // namespace

void send_descriptors(int socket, std::span<const int> descriptors) {
  while (!descriptors.empty()) {
    const std::span<const int> part = descriptors.first(std::min(descriptors.size(), FilesMessage::kMost));
    descriptors = descriptors.subspan(part.size());
    FilesMessage message(part.size());
    std::ranges::copy(part, message.numbers.begin());
    auto* files = reinterpret_cast<cmsghdr*>(message.control.data());
    *files = {.cmsg_len = CMSG_LEN(part.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(files), part.data(), part.size_bytes());
    sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

Fd take_descriptor(int number) {
  static std::map<int, Fd> received;
  while (true) {
    FilesMessage message(FilesMessage::kMost);
    if (recvmsg(kFilesFd, &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0) break;
    const cmsghdr* files = CMSG_FIRSTHDR(&message.header);
    for (std::size_t i = 0; files != nullptr && CMSG_LEN((i + 1) * sizeof(int)) <= files->cmsg_len; ++i) {
      int own = 0;
      std::memcpy(&own, CMSG_DATA(files) + i * sizeof own, sizeof own);
      received[message.numbers.at(i)] = Fd(own);
    }
  }
  auto found = received.extract(number);
  if (!found) throw Error("a tensor has not reached its process, which may have too many open files");
  return std::move(found.mapped());
}

}  // namespace ksweep
