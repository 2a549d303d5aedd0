#include "core/util/files.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path) {
  throw Unavailable(fmt::format("cannot write {}: {}; make room or choose another folder",
                                path.string(), last_error()));
}

}  // namespace

std::string last_error() { return std::generic_category().message(errno); }

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_.get() < 0) {
    throw UsageError(fmt::format("cannot create {}: {}; choose a folder that can be written",
                                 path_.string(), last_error()));
  }
}

void OutputFile::append(std::string_view bytes) {
  write_at(appended_, bytes);
  appended_ += std::ssize(bytes);
}

void OutputFile::write_at(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (written < 0 && errno != EINTR) {
      fail_to_write(path_);
    }
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
    offset += std::max<ssize_t>(written, 0);
  }
}

void OutputFile::sync() const {
  if (fdatasync(descriptor_.get()) != 0 && errno != EINVAL) {
    fail_to_write(path_);
  }
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error == std::errc::no_space_on_device) {
    errno = ENOSPC;
    fail_to_write(path);
  }
  if (error) {
    throw UsageError(
        fmt::format("cannot make the folder '{}': {}; choose a folder that can be written",
                    path.string(), error.message()));
  }
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path draft = fmt::format("{}.ulpfuzz.part", path.string());
  try {
    OutputFile file(draft);
    file.append(contents);
    file.sync();
    if (rename(draft.c_str(), path.c_str()) != 0) {
      fail_to_write(path);
    }
  } catch (const Unavailable&) {
    unlink(draft.c_str());
    throw;
  }
}

std::string read_file(const std::filesystem::path& path, std::int64_t most_bytes) {
  const Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string contents;
  std::string block(std::size_t{1} << 16, '\0');
  while (std::ssize(contents) <= most_bytes) {
    const ssize_t count =
        descriptor.get() < 0 ? -1 : read(descriptor.get(), block.data(), block.size());
    if (count == 0) {
      return contents;
    }
    if (count < 0 && errno != EINTR) {
      throw UsageError(
          fmt::format("cannot read {}: {}; check the path", path.string(), last_error()));
    }
    contents.append(block, 0, std::max<ssize_t>(count, 0));
  }
  throw UsageError(fmt::format("{} is larger than {}; check that it is the file you meant",
                               path.string(), spell_bytes(most_bytes)));
}

}  // namespace ulpfuzz
