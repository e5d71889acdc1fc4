#pragma once

namespace berth::cli {

// Returns the exit status.
int Run(int argc, char** argv);

}  // namespace berth::cli
