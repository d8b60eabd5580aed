// Where CUPTI may be. A copy that is loaded here also serves any later request for its SONAME, so
// the one that the program itself would get is tried first.

static const char *const cupti_names[] = {"libcupti.so.13", "libcupti.so.12"};

enum { MOST_FOLDERS = 16 };

// Gathered first, since dl_iterate_phdr holds a lock under which nothing may be loaded.
static struct {
  char loaded[PATH_BYTES];
  char folders[MOST_FOLDERS][PATH_BYTES];
  size_t count;
} places;

// Adds the first `size` bytes of `start`, followed by `rest`.
static void add_folder(const char *start, size_t size, const char *rest) {
  if (places.count == MOST_FOLDERS || size >= PATH_BYTES) return;
  char *folder = places.folders[places.count];
  memcpy(folder, start, size);
  folder[size] = 0;
  append(folder, rest);
  for (size_t i = 0; i < places.count; i++)
    if (equal(places.folders[i], folder)) return;
  places.count += stamp_of(folder) != 0;
}

static int look_beside_runtime(struct library *library, size_t size, void *unused) {
  (void)size, (void)unused;
  const char *path = library->name ? library->name : "", *name = file_name(path);
  if (after(name, "libcupti") && !*places.loaded) append(places.loaded, path);
  // In conda and CUDA 13's wheels; in CUDA 12's wheels; in a toolkit, by its two names for `lib`.
  static const char *const ways[] = {"", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/",
                                     "../../../extras/CUPTI/lib64/"};
  for (size_t i = 0; i < COUNT(ways) && name != path && after(name, "libcudart"); i++)
    add_folder(path, name - path, ways[i]);
  return 0;
}

static int look_in_python(struct library *library, size_t size, void *unused) {
  (void)size, (void)unused;
  for (const char *path = library->name, *at = path; at && *at; at++) {
    const char *end = after(at, "/site-packages/");
    if (!end && !(end = after(at, "/dist-packages/"))) continue;
    add_folder(path, end - path, "nvidia/cu13/lib/");
    add_folder(path, end - path, "nvidia/cuda_cupti/lib/");
  }
  return 0;
}

// Offers each to `take`, until that is true. One that is too new for the driver refuses.
static void find_cupti(int (*take)(const char *)) {
  static char path[PATH_BYTES];
  dl_iterate_phdr(look_beside_runtime, 0);
  const char *only = *places.loaded ? places.loaded : getenv("LINKPIT_TRACE_CUPTI");
  if (only) return (void)take(only);
  dl_iterate_phdr(look_in_python, 0);
  // The toolkits' folders, as linkpit found them.
  for (const char *list = getenv("LINKPIT_TRACE_CUPTI_PATH"); list && *list;) {
    size_t size = 0;
    while (list[size] && list[size] != ':') size++;
    if (size) add_folder(list, size, "/");
    list += size + (list[size] != 0);
  }
  // Last, with no folder, is the loader's own search.
  for (size_t i = 0; i <= places.count; i++) {
    for (size_t j = 0; j < COUNT(cupti_names); j++) {
      *path = 0;
      append(append(path, i < places.count ? places.folders[i] : ""), cupti_names[j]);
      if ((i == places.count || stamp_of(path)) && take(path)) return;
    }
  }
}
