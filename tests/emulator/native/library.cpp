// The entry point for tests in Python.
#include <chrono>
#include <cstdio>

#include "dispatch.h"

using namespace emulator;

// `machine.py` has the same fields.
struct Request {
  const u8* code;
  const char* name;
  const u8* arguments;
  u64 argument_size;
  const u64 (*regions)[2];  // the address and the size of each
  u64 region_count;
  LaunchShape shape;
  u32 resident_groups;
  double seconds;
  char error[512];
};

static void run(const Request& request) {
  AddressSpace memory;
  CodeObject object(request.code, memory);
  const Kernel* kernel = object.find_kernel(request.name);
  if (!kernel) fail("there is no kernel %s", request.name);
  Dispatch dispatch(*kernel, request.shape, {request.arguments, request.arguments + request.argument_size},
                    request.resident_groups, memory);
  for (u64 index = 0; index < request.region_count; ++index) {
    const auto [address, size] = request.regions[index];
    if (size) memory.map({address, size, reinterpret_cast<u8*>(address), true});
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(request.seconds);
  while (dispatch.advance()) {
    if (std::chrono::steady_clock::now() > deadline)
      fail("%s still runs after %g s", request.name, request.seconds);
  }
}

extern "C" __attribute__((visibility("default"))) void emulate(Request* request) {
  try {
    run(*request);
  } catch (const std::exception& error) {
    std::snprintf(request->error, sizeof request->error, "%s", error.what());
  }
}
