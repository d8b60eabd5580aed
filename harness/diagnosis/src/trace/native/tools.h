// Compilers and linkers: keeps what one says, and if it fails, writes a folder beside the log for
// `tools.rs` to read. Its streams and descriptors stay as they are.

static const char *const tools[] = {
    "ld", "lld", "mold", "collect2", "nvlink", "ptxas", "nvcc", "gcc", "g++", "c++", "cc", "clang",
    "clang++", "gfortran", "nvc", "nvc++", "nvfortran", "as", "cc1", "cc1plus", "f951", "cicc", "cudafe++",
};

// Those that a build calls to compile a source.
enum { FIRST_COMPILER = 6, LAST_COMPILER = 15 };

// Its place among them, from 1. It is named as in `/usr/bin/x86_64-linux-gnu-g++-12` and `ld.gold`,
// with a command's other words after it.
static int is_tool(const char *command) {
  const char *name = command, *at = command;
  for (; *at && *at != ' '; at++)
    if (*at == '/' || (*at == '-' && (at[1] < '0' || at[1] > '9'))) name = at + 1;
  for (size_t i = 0; i < COUNT(tools); i++) {
    const char *rest = after(name, tools[i]);
    if (rest && (rest == at || *rest == '-' || (i == 0 && *rest == '.'))) return i + 1;
  }
  return 0;
}

// The process that is a tool. A child of its vfork is not.
static word tool_pid;
// A program may reorder `arguments`, but their texts stay where they are.
static const char *words_start, *words_end;
// Its first words and its last, since warnings may come before the error. It is shared with a child
// of fork, in which mold does its work.
enum { HALF = 1 << 17 };
static struct { size_t size; char text[2 * HALF]; } *said;

static void hear(const char *text, size_t size) {
  for (size_t i = 0, at = __atomic_fetch_add(&said->size, size, __ATOMIC_RELAXED); i < size; i++, at++)
    said->text[at < HALF ? at : HALF + at % HALF] = text[i];
}

static long write_all(long file, const char *text, size_t size) {
  const long interrupted = -4;
  size_t done = 0;
  while (done < size) {
    long more = sys(WRITE_FILE, file, (word)text + done, size - done, 0, 0, 0);
    if (more > 0) done += more;
    else if (more != interrupted) break;
  }
  return done;
}

static long write_error(void *unused, const char *text, size_t size) {
  return (void)unused, hear(text, size), write_all(2, text, size);
}

// lld has no FILE.
static long (*real_write)(int, const char *, size_t);

static long wrapped_write(int file, const char *text, size_t size) {
  long done = real_write(file, text, size);
  if (file == 2 && done > 0) hear(text, done);
  return done;
}

static void *address_of(const char *name) {
  for (const struct map *map = program; map; map = map->next) {
    const struct symbol *symbol = definition(map, name);
    if (symbol) return (void *)(map->base + symbol->value);
  }
  return 0;
}

// glibc lets a program assign to `stderr`.
static void listen_to_tool(void) {
  enum { UNBUFFERED = 2, FILENO_AT = 112 };
  struct calls { void *read, *write, *seek, *close; };
  char *(*open_stream)(void *, const char *, struct calls) = address_of("fopencookie");
  int (*set_buffer)(char *, char *, int, size_t) = address_of("setvbuf");
  char **errors = address_of("stderr");
  if (!open_stream || !set_buffer || !errors || *(int *)(*errors + FILENO_AT) != 2) return;
  char *stream = open_stream(0, "w", (struct calls){.write = write_error});
  if (!stream) return;
  set_buffer(stream, 0, UNBUFFERED, 0);
  // So that `isatty(fileno(stderr))` has the same answer.
  *(int *)(stream + FILENO_AT) = 2;
  // libstdc++ has taken the old one: `cerr` has its buffer at 240, and that the FILE at 64.
  char ****cxx_errors = address_of("_ZSt4cerr");
  char **buffer = cxx_errors && *cxx_errors ? (char **)cxx_errors[30] : 0;
  if (buffer && buffer[8] == *errors) buffer[8] = stream;
  *errors = stream;
}

static long create(long folder, const char *name) {
  const int new_for_writing = 02000301;
  return sys(OPENAT, folder, (word)name, new_for_writing, 0600, 0, 0);
}

static void finish(long file, const char *text, size_t size) {
  write_all(file, text, size);
  sys(CLOSE, file, 0, 0, 0, 0, 0);
}

// The start of each one's /proc/PID/stat, from the parent up: `12 (make) S 11`.
static void write_ancestors(long file) {
  word pid = sys(GETPPID, 0, 0, 0, 0, 0, 0);
  for (int depth = 0; pid > 1 && depth < 64; depth++) {
    char line[64] = {0}, *end = 0;
    *path = 0;
    long status = sys(OPENAT, HERE, (word)append(append_number(append(path, "/proc/"), pid), "/stat"), 0, 0, 0, 0);
    sys(READ, status, (word)line, sizeof line - 5, 0, 0, 0);
    sys(CLOSE, status, 0, 0, 0, 0, 0);
    for (char *at = line; *at; at++)
      if (*at == ')') end = at;
    if (!end) break;
    write_all(file, line, end - line), write_all(file, "", 1);
    for (pid = 0, end += 4; *end >= '0' && *end <= '9'; end++) pid = pid * 10 + *end - '0';
  }
  finish(file, "", 0);
}

// Only those that say where to look. Any other may be a secret.
static void write_variables(long file) {
  static const char *const ends[] = {"PATH=", "_HOME=", "_ROOT=", "_PREFIX=", "_ENV=", "_FLAGS="};
  for (char **entry = environment; *entry; entry++)
    for (const char *at = *entry; *at && *at != '='; at++)
      for (size_t i = 0; i < COUNT(ends); i++)
        if (after(at, ends[i])) write_all(file, *entry, length(*entry) + 1);
  finish(file, "", 0);
}

// The compiler is about to remove its temporary files, and pip its whole build. Each is kept under
// the place of its word.
static void keep_inputs(long folder, const char *temporary) {
  const int follow_links = 0x400;
  word place = 0;
  for (const char *at = words_start; at < words_end; at += length(at) + 1, place++) {
    const char *file = absolute(at + (*at == '@'));
    char name[PATH_BYTES];
    *name = 0;
    if (place && *at != '-' && (after(file, temporary) || after(file, "/tmp/")))
      sys(LINKAT, HERE, (word)file, folder, (word)append_number(name, place), follow_links, 0);
  }
}

static const char *log_path;

static void report_failure(void) {
  const int only_a_folder = 02000000 | 010000000;
  static char name[PATH_BYTES];
  if (own_pid() != tool_pid) return;
  tool_pid = 0;
  append_number(append(append_number(append(append(name, log_path), "-"), log_file->used), "-"), own_pid());
  sys(MKDIRAT, HERE, (word)name, 0700, 0, 0, 0);
  long folder = sys(OPENAT, HERE, (word)name, only_a_folder, 0, 0, 0);
  if (folder < 0) return;
  // The log is in a folder of its own, among the temporary files.
  ((char *)file_name(name))[-1] = 0, *(char *)file_name(name) = 0;
  keep_inputs(folder, name);
  write_ancestors(create(folder, "ancestors"));
  write_variables(create(folder, "variables"));
  const char *here = absolute("");
  finish(create(folder, "folder"), here, length(here));
  long file = create(folder, "said");
  size_t newest = said->size % HALF, is_cut = said->size > 2 * HALF;
  if (is_cut) write_all(file, said->text, HALF), write_all(file, said->text + HALF + newest, HALF - newest);
  finish(file, said->text + is_cut * HALF, is_cut ? newest : said->size);
  finish(create(folder, "command"), words_start, words_end - words_start);
  sys(CLOSE, folder, 0, 0, 0, 0, 0);
}

// A sandbox, `env -i` or SCons gives a tool none of its own variables, and so none of the two by which
// it is watched. The array is in the caller's frame, which may be a child of vfork's.
static const char *own_entries[2];

static size_t lacks_watch(char **words, char **variables) {
  if (!words || !*words || !own_entries[0] || !own_entries[1]) return 0;
  if (!is_tool(words[0]) && !(words[1] && equal(words[1], "-c") && words[2] && is_tool(words[2]))) return 0;
  size_t count = 0;
  for (; variables && variables[count]; count++)
    if (after(variables[count], "LD_AUDIT=") || after(variables[count], "LINKPIT_TRACE_LOG=")) return 0;
  return count + 3;
}

#define KEEP_WATCHED(words, variables)                                      \
  size_t count = lacks_watch(words, variables);                             \
  char *watched[count + 1];                                                 \
  if (count) {                                                              \
    memcpy(watched, variables, (count - 3) * sizeof *watched);              \
    memcpy(watched + count - 3, own_entries, sizeof own_entries);           \
    watched[count - 1] = 0, variables = watched;                            \
  }

// A run that fails later may be explained by the macros that each source was given.
static void note_compile(void) {
  static char name[PATH_BYTES];
  append_number(append(append_number(append(append(name, log_path), "+"), log_file->used), "-"), own_pid());
  long file = create(HERE, name);
  if (file < 0) return;
  const char *here = absolute("");
  write_all(file, here, length(here) + 1);
  finish(file, words_start, words_end - words_start);
}

static void prepare_for_tools(void) {
  for (char **entry = environment; *entry; entry++) {
    if (after(*entry, "LD_AUDIT=")) own_entries[0] = *entry;
    if (after(*entry, "LINKPIT_TRACE_LOG=")) log_path = after(own_entries[1] = *entry, "LINKPIT_TRACE_LOG=");
  }
  if (!*arguments || !log_path) return;
  // These complain of a library that is not there before any linker can.
  const char *name = file_name(*arguments);
  if (!is_tool(*arguments) && !equal(name, "make") && !equal(name, "gmake") && !equal(name, "ninja")) return;
  const int read_write = 3, shared_and_anonymous = 0x21;
  if ((long)(said = (void *)sys(MMAP, 0, sizeof *said, read_write, shared_and_anonymous, -1, 0)) < 0) return;
  tool_pid = own_pid();
  words_start = *arguments;
  for (char **each = arguments; *each; each++) words_end = *each + length(*each) + 1;
  int place = is_tool(*arguments) - 1;
  if (place >= FIRST_COMPILER && place <= LAST_COMPILER) note_compile();
}
