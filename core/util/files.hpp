// Files, with errors that name the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace ulpfuzz {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Opening the file truncates it. An unwritable folder throws UsageError. A failed write, as on a
/// full disk, throws Unavailable.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void append(std::string_view bytes);
  /// Thread-safe.
  void write_at(std::int64_t offset, std::string_view bytes) const;
  /// Waits until the bytes are on the disk.
  void sync() const;

 private:
  std::filesystem::path path_;
  Descriptor descriptor_;
  std::int64_t appended_ = 0;
};

void make_folder(const std::filesystem::path& path);

/// A reader sees the old contents or the new, never a part.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// Throws UsageError if the file is missing or larger than `most_bytes`.
std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes);

/// The text for `errno`.
std::string last_error();

}  // namespace ulpfuzz
