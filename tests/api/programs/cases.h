// A program of named cases. It runs the one that its argument names, and says nothing if that passes.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

inline std::map<std::string, void (*)()> cases;

#define CASE(name)                                                     \
  static void name();                                                  \
  static const bool name##_listed = cases.emplace(#name, name).second; \
  static void name()

inline void expect_equal(int line, const char* text, long long got, long long wanted) {
  if (got == wanted) return;
  std::fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, text, got, wanted);
  std::_Exit(1);
}

#define EXPECT(got, wanted) expect_equal(__LINE__, #got, (long long)(got), (long long)(wanted))
#define OK(...) expect_equal(__LINE__, #__VA_ARGS__, (__VA_ARGS__), 0)

inline int run_case(const char* name) {
  alarm(120);  // many cases fail by waiting for ever
  cases.at(name)();
  return 0;
}
