#include "batch_transport/sockets.h"

#include <sys/socket.h>

#include <array>

#include "columnar/batch.h"

namespace penstock::batch_transport {
namespace {

// A one-byte message with control space for one SCM_RIGHTS descriptor.
struct DescriptorMessage {
  char byte = 0;
  iovec io_vector{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &io_vector,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

Result<std::pair<Fd, Fd>> CreateSocketPair() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    return MakeErrnoError("Cannot create a socket pair");
  }
  // If the kernel allows a buffer of one full batch, the sender can build the next one meanwhile.
  const int buffer_bytes = Batch::kTargetBytes;
  setsockopt(fds[1], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  return std::pair(Fd(fds[0]), Fd(fds[1]));
}

bool SendDescriptor(int socket, const Fd& descriptor) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_len = CMSG_LEN(sizeof(int));
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  const int fd = descriptor.get();
  std::memcpy(CMSG_DATA(control), &fd, sizeof fd);
  return sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

Fd ReceiveDescriptor(int socket) {
  DescriptorMessage message;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) != 1) return {};
  int fd = -1;
  if (const cmsghdr* control = CMSG_FIRSTHDR(&message.header)) {
    std::memcpy(&fd, CMSG_DATA(control), sizeof fd);
  }
  return Fd(fd);
}

}  // namespace penstock::batch_transport
