// With an auditor, glibc sizes the static TLS block before it loads the program's libraries. Those
// that need a place in it, such as jemalloc and the sanitizers, then take the room that is meant for
// dlopen, or find none, and the program does not start.
//
// None of the program's code has run by then, so it is started again with the room added. An
// older loader has no such setting, and there it is started again without this module.

// The room that glibc adds for each auditor's own libc, which this one does not have; the default
// of the setting; and what an older loader can spare.
enum { AUDITORS_TLS = 288, OPTIONAL_TLS = 512, OLD_SPARE_TLS = 1024 };

#define TLS_SETTING "glibc.rtld.optional_static_tls="
#define TLS_ADDED "LINKPIT_TRACE_TLS="

static word number_in(const char *text) {
  word number = 0;
  while (*text >= '0' && *text <= '9') number = number * 10 + (*text++ - '0');
  return number;
}

static void append_number(char *buffer, word number) {
  if (number >= 10) append_number(buffer, number / 10);
  append(buffer, (char[]){'0' + number % 10, 0});
}

// Returns only if it fails. Each entry replaces those that start with its `name`.
static void start_again(const char *names[2], char *entries[2]) {
  size_t count = 0;
  while (environment[count]) count++;
  char *changed[count + 3], **end = changed;
  for (char **entry = environment; *entry; entry++)
    if (!after(*entry, names[0]) && !after(*entry, names[1])) *end++ = *entry;
  end[0] = entries[0], end[1] = entries[1], end[2] = 0;
  sys(EXECVE, (word)program_path(), (word)arguments, (word)changed, 0, 0, 0);
}

static void start_again_alone(char *entry) {
  // linkpit puts this module first. If a script has moved it, it stays.
  const char *others = or_empty(variable("LD_AUDIT="));
  while (*others && *others != ':' && !after(others, "/linkpit-audit.so")) others++;
  if (!(others = after(others, "/linkpit-audit.so"))) return;
  WRITE(LEFT, "", "", NO_STATIC_TLS);
  append(append(entry, "LD_AUDIT="), others);
  start_again((const char *[]){"LD_AUDIT=", "LD_AUDIT="}, (char *[]){entry, 0});
}

static void make_room_for_tls(const struct map *map) {
  static char first[PATH_BYTES], second[PATH_BYTES];
  static word needed;
  needed += static_tls_of(map);
  word added = number_in(or_empty(variable(TLS_ADDED)));
  if (needed <= (version < 2 ? OLD_SPARE_TLS : AUDITORS_TLS + added) || !auxiliary(AT_BASE)) return;
  first[0] = second[0] = 0;
  if (version < 2) return start_again_alone(first);
  const char *settings = or_empty(variable("GLIBC_TUNABLES="));
  word room = OPTIONAL_TLS;
  for (const char *at = settings; *at; at++)
    if (after(at, TLS_SETTING)) room = number_in(after(at, TLS_SETTING));
  append(append(first, "GLIBC_TUNABLES="), settings);
  append_number(append(append(first, *settings ? ":" : ""), TLS_SETTING), room + needed - added);
  append_number(append(second, TLS_ADDED), needed);
  start_again((const char *[]){"GLIBC_TUNABLES=", TLS_ADDED}, (char *[]){first, second});
}
