// junit.xml, for the test view of a CI system.
#pragma once

#include <string>

#include "reports/render/view.hpp"

namespace ulpfuzz {

/// The file contains a failure if and only if the exit code is 1. If it has no failure, it contains
/// an error if and only if the exit code is 3.
std::string report_junit(const ReportView& view);

}  // namespace ulpfuzz
