#include "harness/protocol/channel.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <sys/socket.h>

#include "harness/protocol/wire.hpp"

namespace ulpfuzz {
namespace {

/// A frame is its length and then the message.
using Length = std::uint64_t;

}  // namespace

template <class Message>
bool Channel::send(const Message& message) {
  std::string frame(sizeof(Length), '\0');
  Packer(frame).pack(message);
  const Length length = frame.size() - sizeof(Length);
  std::memcpy(frame.data(), &length, sizeof length);
  for (std::string_view left = frame; !left.empty();) {
    const ssize_t sent = ::send(descriptor(), left.data(), left.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      return false;
    }
    left.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool Channel::pull() {
  std::array<char, 1 << 16> block;
  const ssize_t count = recv(descriptor(), block.data(), block.size(), 0);
  if (count > 0) {
    pending_.append(block.data(), count);
  }
  return count > 0 || (count < 0 && errno == EINTR);
}

template <class Message>
std::optional<Message> Channel::take() {
  Length length = 0;
  if (pending_.size() < sizeof length) {
    return std::nullopt;
  }
  std::memcpy(&length, pending_.data(), sizeof length);
  if (pending_.size() - sizeof length < length) {
    return std::nullopt;
  }
  Message message;
  Unpacker(std::string_view(pending_).substr(sizeof length, length)).unpack(message);
  pending_.erase(0, sizeof length + length);
  return message;
}

template bool Channel::send(const Setup&);
template bool Channel::send(const Greeting&);
template bool Channel::send(const Batch&);
template bool Channel::send(const Reply&);
template std::optional<Setup> Channel::take();
template std::optional<Greeting> Channel::take();
template std::optional<Batch> Channel::take();
template std::optional<Reply> Channel::take();

}  // namespace ulpfuzz
