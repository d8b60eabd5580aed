// Linked against in place of libdl.so.2, so that calls.c needs that library, as it must before
// glibc 2.34, and no version of its symbols.
void dlopen(void) {}
