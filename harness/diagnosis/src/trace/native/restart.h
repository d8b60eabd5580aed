// Starts the program again with another environment, before any of its code has run.

#define AUDITORS "LD_AUDIT="

// Where the loader itself was run, it has taken its own words out of `arguments`.
static char **words_of_loader(void) {
  static char text[1 << 17], *words[1 << 12];
  long file = sys(OPENAT, HERE, (word) "/proc/self/cmdline", 0, 0, 0, 0), size = 0, more;
  while ((more = sys(READ, file, (word)text + size, sizeof text - size, 0, 0, 0)) > 0) size += more;
  sys(CLOSE, file, 0, 0, 0, 0, 0);
  size_t count = 0;
  for (char *at = text; size < (long)sizeof text && at < text + size; at += length(at) + 1) {
    if (count == COUNT(words) - 1) return 0;
    words[count++] = at;
  }
  return count ? words : 0;
}

// Returns only if it fails. Each entry replaces those that start with its `name`.
static void start_again(const char *names[2], char *entries[2]) {
  size_t count = 0;
  while (environment[count]) count++;
  char *changed[count + 3], **end = changed;
  for (char **entry = environment; *entry; entry++)
    if (!after(*entry, names[0]) && !after(*entry, names[1])) *end++ = *entry;
  end[0] = entries[0], end[1] = entries[1], end[2] = 0;
  char **words = auxiliary(AT_BASE) ? arguments : words_of_loader();
  if (!words) return;
  // A process is named for the path that it was started by, unless that is a script's.
  const char *file = executable(), *given = words == arguments ? (const char *)auxiliary(AT_EXECFN) : *words;
  sys(EXECVE, (word)(stamp_of(given) == stamp_of(file) ? given : file), (word)words, (word)changed, 0, 0, 0);
}

// Without this module. To decline in la_version is not enough, since the loader has by then laid
// out its memory for an auditor.
static void start_again_alone(void) {
  static char others[PATH_BYTES] = AUDITORS;
  char *const start = others + length(AUDITORS), *end = start;
  const char *list = or_empty(variable(AUDITORS));
  if (length(list) >= PATH_BYTES - sizeof AUDITORS) return;
  int was_listed = 0;
  while (*list) {
    char *entry = end;
    if (end != start) *end++ = ':';
    const char *name = end;
    while (*list && *list != ':') *end++ = *list++;
    *end = 0, list += *list != 0;
    if (equal(file_name(name), "linkpit-audit.so")) *(end = entry) = 0, was_listed = 1;
  }
  if (was_listed) start_again((const char *[]){AUDITORS, AUDITORS}, (char *[]){*start ? others : 0, 0});
}

// `diagnosis.rs` has a note for each.
enum reason { OLD_ARM_LOADER, NO_STATIC_TLS, VALGRIND };

static unsigned leave(enum reason reason) {
  WRITE(LEFT, "", "", reason);
  return start_again_alone(), 0;
}
