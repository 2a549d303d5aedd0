// Whole messages over a stream socket.
#pragma once

#include <optional>
#include <string>

#include "core/util/files.hpp"
#include "harness/protocol/messages.hpp"

namespace ulpfuzz {

/// Where a worker finds its end of the channel and its status page.
inline constexpr int channel_descriptor = 3;
inline constexpr int status_descriptor = 4;

/// Carries the types in messages.hpp.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Returns false if the other side has closed the socket.
  template <class Message>
  bool send(const Message& message) {
    queue(message);
    return flush();
  }

  /// Keeps a message for the next `flush`, which saves a system call.
  template <class Message>
  void queue(const Message& message);
  bool flush();

  /// Waits for bytes and buffers them for `take`. Returns false if the other side has closed.
  bool pull();

  /// Returns the next message if all of it has been buffered. It never waits.
  template <class Message>
  std::optional<Message> take();

  /// Waits for the next message. Returns nothing if the other side has closed.
  template <class Message>
  std::optional<Message> receive() {
    std::optional<Message> message = take<Message>();
    while (!message && pull()) {
      message = take<Message>();
    }
    return message;
  }

 private:
  Descriptor socket_;
  std::string queued_;
  std::string pending_;
  std::size_t taken_ = 0;  ///< Of `pending_`.
};

}  // namespace ulpfuzz
