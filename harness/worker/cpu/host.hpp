// Facts about the machine that the worker runs on.
#pragma once

#include <cstdint>
#include <string>

namespace ulpfuzz {

/// The bytes that the process could still use, within its control group's limit.
std::int64_t available_host_memory();

std::string processor_name();

}  // namespace ulpfuzz
