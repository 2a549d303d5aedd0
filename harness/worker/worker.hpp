// The entry point of the worker library.
#pragma once

/// Serves the supervisor on the descriptors in channel.hpp until it hangs up, and then ends the
/// process without running destructors: a plugin's or a dead device's may hang.
extern "C" [[noreturn]] __attribute__((visibility("default"))) void ulpfuzz_worker_main();
