// pobi's libraries, which are installed beside the auditor, and the names that they stand in for.
#pragma once

namespace pobi::loader {

enum class Library { kDriver, kRuntime12, kRuntime13, kNvrtc12, kNvrtc13, kLinker12, kLinker13, kNvml };

// The same pointer for the same library each time.
const char* path_of(Library library);

// The path of pobi's library for a name or path that a program asks for, or null if pobi has none.
const char* replacement_for(const char* name);

// Whether a file is in the folder of pobi's libraries.
bool is_ours(const char* path);

}  // namespace pobi::loader
