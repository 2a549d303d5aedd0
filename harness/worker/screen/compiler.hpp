// Compiles a generated kernel, in a process of its own.
//
// That keeps the compiler's memory and crashes out of the worker, and lets kernels compile side by
// side while the host goes on judging.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

namespace ulpfuzz {

/// The first argument with which ulpfuzz-worker calls `compile_screen`.
inline constexpr std::string_view compile_screen_word = "--compile-screen";

/// The arguments are the architecture (empty for the cpu device), the source's file, the file to
/// make, and folders that may hold NVRTC. It removes the source, and returns the exit status.
int compile_screen(std::span<const std::string> arguments);

/// The folders of the CUDA libraries that this process has loaded, and the usual places of NVRTC.
/// `program` is ulpfuzz-worker.
std::vector<std::string> folders_for_nvrtc(const std::string& program);

/// Starts a program, with its output going to a file unless that is empty. Returns -1 on failure.
pid_t start_program(std::vector<std::string> words, const std::string& log);

}  // namespace ulpfuzz
