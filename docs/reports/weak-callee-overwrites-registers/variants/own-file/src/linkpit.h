// Checks for scenario programs. Each prints one line on standard error for the
// harness to read, and ends the process if it does not hold.
//
//   LP_CHECK(call)        a runtime, driver or library call returned 0
//   LP_SYNC()             the last launch was accepted, and ran to its end
//   LP_EXPECT(got, want)  two numbers or two pointers are equal
//
// Everything here has internal linkage. An external or weak symbol would be
// merged across shared libraries, and so change the link under test.
#ifndef LINKPIT_H
#define LINKPIT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Skips the exit handlers: this may be called from one, and the runtime's own
// can crash after an error.
static inline void linkpit_fail() {
  fflush(NULL);
  _Exit(1);
}

// Prints the status as its type and number. Asking a library for the name would
// add an import that the program does not have.
template <class Status>
static void linkpit_check(Status status, const char *call) {
  if (static_cast<int>(status) == 0) return;
  const char *type = strstr(__PRETTY_FUNCTION__, "= ") + 2;
  fprintf(stderr, "linkpit: error %.*s %d at %s\n",
          static_cast<int>(strcspn(type, ";]")), type,
          static_cast<int>(status), call);
  linkpit_fail();
}

static inline void linkpit_wrong(const char *what, double got, double want) {
  fprintf(stderr, "linkpit: wrong %s: got %.17g, want %.17g\n", what, got, want);
}

static inline void linkpit_wrong(const char *what, const void *got, const void *want) {
  fprintf(stderr, "linkpit: wrong %s: got %p, want %p\n", what, got, want);
}

template <class Got, class Want>
static void linkpit_expect(Got got, Want want, const char *what) {
  if (got == want) {
    fprintf(stderr, "linkpit: right %s\n", what);
    return;
  }
  linkpit_wrong(what, got, want);
  linkpit_fail();
}

#define LP_CHECK(...) linkpit_check((__VA_ARGS__), #__VA_ARGS__)

#define LP_SYNC()                                   \
  do {                                              \
    linkpit_check(cudaGetLastError(), "launch");    \
    linkpit_check(cudaDeviceSynchronize(), "sync"); \
  } while (0)

#define LP_EXPECT(got, want) linkpit_expect((got), (want), #got)

#endif
