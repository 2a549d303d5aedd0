// Ctrl-C, SIGTERM and SIGHUP, as a flag for the run to look at.
#pragma once

namespace ulpfuzz {

/// A second signal of the same kind ends the program at once.
void catch_interrupts();

/// Winds the run down as Ctrl-C does.
void interrupt_run();

bool was_interrupted();

}  // namespace ulpfuzz
