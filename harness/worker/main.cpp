// ulpfuzz-worker, which the supervisor starts. It is not for users to run.
#include "harness/worker/worker.hpp"

int main() { ulpfuzz_worker_main(); }
