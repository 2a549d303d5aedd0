// ulpfuzz-worker, which the supervisor starts unless a plugin needs Python. It is not for users.
#include "harness/worker/worker.hpp"

int main() { ulpfuzz::serve_supervisor({}); }
