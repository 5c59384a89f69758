// The auditor: `pobi run` names this library in LD_AUDIT, and the dynamic loader then consults it in the
// program and all its descendants (see rtld-audit(7)). It lives in a namespace of its own, so it holds no
// CUDA state and only points the program at pobi's libraries.
#include <link.h>

#include <cstdio>

#include "libraries.h"
#include "nvvm.h"
#include "static_runtime.h"

#define POBI_AUDIT_ENTRY extern "C" __attribute__((visibility("default")))

using namespace pobi::loader;

namespace {

// Left to itself, NVIDIA's runtime would find pobi's driver and fail with no word of why.
bool refuse_driver_to(const link_map& object) {
  if (!wants_driver_for_stripped_runtime(object)) return false;
  static bool told = false;
  if (!told) {
    dprintf(2,
            "pobi: %s has NVIDIA's CUDA runtime linked in and its symbols stripped, so pobi cannot replace "
            "that runtime. Link it again with `nvcc -cudart shared`, or do not strip it.\n",
            display_name(object));
  }
  told = true;
  return true;
}

}  // namespace

// Every version of the interface has all that is used here.
POBI_AUDIT_ENTRY unsigned la_version(unsigned version) { return version; }

// The first call for a library has the name as it was asked for, before RPATH or any other search applies.
POBI_AUDIT_ENTRY char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  const char* replacement = flag == LA_SER_ORIG ? replacement_for(name) : nullptr;
  if (replacement == nullptr) return const_cast<char*>(name);

  // A cookie starts out as the address of its object's link map, and this auditor leaves it so.
  const auto& requester = *reinterpret_cast<const link_map*>(*cookie);
  if (replacement == path_of(Library::kDriver) && refuse_driver_to(requester)) return nullptr;
  return const_cast<char*>(replacement);
}

// The object is mapped, but none of its code has run.
POBI_AUDIT_ENTRY unsigned la_objopen(link_map* object, Lmid_t link_namespace, uintptr_t*) {
  replace_static_runtime(*object, link_namespace);
  divert_link_time_compiles(*object);
  return 0;  // no interest in its symbol bindings, which keeps calls through its PLT at full speed
}
