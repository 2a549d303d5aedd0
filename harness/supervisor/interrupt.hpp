// Ctrl-C and SIGTERM, as a flag for the run to look at.
#pragma once

namespace ulpfuzz {

/// A second signal of the same kind ends the program at once.
void catch_interrupts();

bool was_interrupted();

}  // namespace ulpfuzz
