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
void Channel::queue(const Message& message) {
  const std::size_t start = queued_.size();
  queued_.append(sizeof(Length), '\0');
  Packer(queued_).pack(message);
  const Length length = queued_.size() - start - sizeof(Length);
  std::memcpy(&queued_[start], &length, sizeof length);
}

bool Channel::flush() {
  for (std::string_view left = queued_; !left.empty();) {
    const ssize_t sent = ::send(descriptor(), left.data(), left.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      return false;
    }
    left.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  queued_.clear();
  return true;
}

bool Channel::pull() {
  std::array<char, 1 << 16> block;
  const ssize_t count = recv(descriptor(), block.data(), block.size(), 0);
  if (count > 0) {
    pending_.erase(0, std::exchange(taken_, 0));
    pending_.append(block.data(), count);
  }
  return count > 0 || (count < 0 && errno == EINTR);
}

template <class Message>
std::optional<Message> Channel::take() {
  const std::string_view left = std::string_view(pending_).substr(taken_);
  Length length = 0;
  if (left.size() < sizeof length) {
    return std::nullopt;
  }
  std::memcpy(&length, left.data(), sizeof length);
  if (left.size() - sizeof length < length) {
    return std::nullopt;
  }
  Message message;
  Unpacker(left.substr(sizeof length, length)).unpack(message);
  taken_ += sizeof length + length;
  return message;
}

template void Channel::queue(const Setup&);
template void Channel::queue(const Greeting&);
template void Channel::queue(const Batch&);
template void Channel::queue(const Reply&);
template std::optional<Setup> Channel::take();
template std::optional<Greeting> Channel::take();
template std::optional<Batch> Channel::take();
template std::optional<Reply> Channel::take();

}  // namespace ulpfuzz
