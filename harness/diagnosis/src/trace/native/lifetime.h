// Which programs a process starts, so that linkpit can name those that never report, and whether
// it ends with success. All of this may run in a child of vfork, and so uses `append_record`.

// The numbers of a PROGRAM record. The last changes in place.
enum { NEW_PID, USED_BEFORE, NOT_STARTED };

static struct record *note_program(word pid, word used, const char *name) {
  return append_record(PROGRAM, (word[]){[NEW_PID] = pid, [USED_BEFORE] = used, [NOT_STARTED] = 0}, 3,
                       or_empty(name), "");
}

#define EXEC_WRAPPER(name)                                                  \
  static int (*real_##name)(const char *, word, word);                      \
  static int wrapped_##name(const char *file, word words, word variables) { \
    struct record *record = note_program(own_pid(), log_file->used, file);  \
    int result = real_##name(file, words, variables);                       \
    if (record) record->numbers[NOT_STARTED] = 1;                           \
    return result;                                                          \
  }
EXEC_WRAPPER(execv)
EXEC_WRAPPER(execve)
EXEC_WRAPPER(execvp)
EXEC_WRAPPER(execvpe)

#define SPAWN_WRAPPER(name)                                                               \
  static int (*real_##name)(int *, const char *, word, word, word, word);                 \
  static int wrapped_##name(int *pid, const char *file, word a, word b, word c, word d) { \
    word used = log_file->used;                                                           \
    int own, *child = pid ? pid : &own, error = real_##name(child, file, a, b, c, d);     \
    if (!error) note_program(*child, used, file);                                         \
    return error;                                                                         \
  }
SPAWN_WRAPPER(posix_spawn)
SPAWN_WRAPPER(posix_spawnp)

static void note_ending(int status, void *unused) {
  (void)unused;
  if (!(status & 255)) append_record(SUCCEEDED, 0, 0, "", "");
}

static void (*real__exit)(int);

static void wrapped__exit(int status) { note_ending(status, 0), real__exit(status); }

// A return from main goes through no call that could be wrapped.
EXPORT void la_preinit(word *cookie) {
  (void)cookie;
  for (const struct map *map = program; map; map = map->next) {
    const struct symbol *symbol = after(file_name(map->name), "libc.so") ? definition(map, "on_exit") : 0;
    if (symbol) ((int (*)(void (*)(int, void *), void *))(map->base + symbol->value))(note_ending, 0);
  }
}
