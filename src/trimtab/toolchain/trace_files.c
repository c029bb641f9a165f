/* Preloaded into a stage's tools and all that they start, to learn what they read. Each finding is added once to
 * the file TRIMTAB_TRACE, as a letter, 16 digits for the output that the process works on, a name and a zero byte.
 * tracer.py explains the letters. The start of that file is a set of the hashes of the findings so far. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On these, a call's first six words can be passed on without knowing their types. */
#if defined __x86_64__
#define MACHINE 62
#elif defined __aarch64__
#define MACHINE 183
#else
#error "the tracer knows only x86-64 and AArch64"
#endif
#define WORDS long a, long b, long c, long d, long e, long f
#define SLOTS (1 << 20)
#define NO_OUTPUT "0000000000000000"

static char trace[64], output[17] = NO_OUTPUT, process[17] = NO_OUTPUT;
static uint64_t *seen;

static char *variable(char **all, const char *name) {
  for (size_t length = strlen(name); all && *all; all++)
    if (!strncmp(*all, name, length) && (*all)[length] == '=') return *all + length + 1;
  return 0;
}

static uint64_t hash_of(const char *text) {
  uint64_t hash = 14695981039346656037u;
  while (*text) hash = (hash ^ (unsigned char)*text++) * 1099511628211u;
  return hash | 1;
}

static int is_new(uint64_t hash) {
  for (uint64_t step = 0; step < 8; step++) {
    uint64_t *slot = &seen[((hash >> 20) + step) % SLOTS], found = *slot;
    if (found == hash) return 0;
    if (!found && __sync_bool_compare_and_swap(slot, 0, hash)) break;
  }
  return 1;
}

/* Bare system calls, which are safe in a signal handler and after vfork. Gives the hash of the whole name. */
static uint64_t note(char kind, long folder, const char *name) {
  if (!seen || !name || !*name) return 0;
  int their_errno = errno;
  char line[4096], *start = line + 17;
  long length = 0;
  if (*name != '/' && folder) {
    char link[32] = "/proc/self/fd/", *digit = link + 14;
    for (int power = 1000000; power; power /= 10)
      if ((int)folder >= power) *digit++ = '0' + (int)folder / power % 10;
    length = (int)folder == AT_FDCWD ? syscall(SYS_getcwd, start, 4000) - 1
                                     : syscall(SYS_readlinkat, AT_FDCWD, link, start, 4000);
    if (length > 0) start[length++] = '/';
  }
  if (length < 0 || length + strlen(name) > 4070) kind = '?', length = 0, name = "path";
  strcpy(start + length, name);
  int is_system = !strncmp(start, "/usr/include/", 13) || !strncmp(start, "/usr/lib", 8) || !strncmp(start, "/lib", 4);
  *line = kind;
  memcpy(line + 1, kind == 'm' ? process : strchr("rw", kind) && !is_system ? output : NO_OUTPUT, 16);
  if (is_new(hash_of(line))) {
    long file = syscall(SYS_openat, AT_FDCWD, trace, O_WRONLY | O_APPEND | O_CLOEXEC);
    syscall(SYS_write, file, line, strlen(line) + 1);
    syscall(SYS_close, file);
  }
  errno = their_errno;
  return hash_of(start);
}

static void opened(long folder, long name, int flags, int failed) {
  if (failed || flags & O_PATH) note('l', folder, (char *)name);
  else if ((flags & O_ACCMODE) != O_WRONLY && !(flags & O_TRUNC)) note('r', folder, (char *)name);
  if (!failed && flags & (O_ACCMODE | O_CREAT)) note('w', folder, (char *)name);
}

static int flags_of(long given) {
  const char *mode = (char *)given;
  return *mode == 'r' ? strchr(mode, '+') ? O_RDWR : O_RDONLY : O_WRONLY;
}

#define DEFINE(name, ...)                                 \
  long traced_##name(WORDS) __asm__(#name);               \
  static long (*next_##name)(WORDS);                      \
  long traced_##name(WORDS) { __VA_ARGS__ }
#define NEXT(name) (next_##name ?: (next_##name = dlsym(RTLD_NEXT, #name)))
#define WRAP(name, after)                                                   \
  DEFINE(name, long got = NEXT(name) ? next_##name(a, b, c, d, e, f) : (errno = ENOSYS, -1); after; return got;)
#define BOTH(name, after) WRAP(name, after) WRAP(name##64, after)
#define HERE AT_FDCWD

BOTH(open, opened(HERE, a, b, (int)got < 0))
BOTH(openat, opened(a, b, c, (int)got < 0))
BOTH(fopen, opened(HERE, a, flags_of(b), !got))
BOTH(freopen, opened(HERE, a, flags_of(b), !got))
BOTH(creat, opened(HERE, a, O_WRONLY, (int)got < 0))
BOTH(scandir, opened(HERE, a, O_RDONLY, (int)got < 0))
WRAP(__open_2, opened(HERE, a, b, (int)got < 0))
WRAP(__open64_2, opened(HERE, a, b, (int)got < 0))
WRAP(__openat_2, opened(a, b, c, (int)got < 0))
WRAP(__openat64_2, opened(a, b, c, (int)got < 0))
WRAP(opendir, opened(HERE, a, O_RDONLY, !got))
BOTH(stat, note('l', HERE, (char *)a))
BOTH(lstat, note('l', HERE, (char *)a))
BOTH(fstatat, note('l', a, (char *)b))
WRAP(statx, note('l', a, (char *)b))
WRAP(access, note('l', HERE, (char *)a))
WRAP(eaccess, note('l', HERE, (char *)a))
WRAP(faccessat, note('l', a, (char *)b))
WRAP(rename, note('w', HERE, (char *)b))
WRAP(renameat, note('w', c, (char *)d))
WRAP(renameat2, note('w', c, (char *)d))

/* Programs built before glibc 2.33 call these, and dlsym can't find them since. */
#define OLD_STAT(name, folder, path, buffer, flags)                                                      \
  DEFINE(name, note('l', folder, (char *)path); return syscall(SYS_newfstatat, folder, path, buffer, flags);) \
  DEFINE(name##64, return traced_##name(a, b, c, d, e, f);)
OLD_STAT(__xstat, HERE, b, c, 0)
OLD_STAT(__lxstat, HERE, b, c, AT_SYMLINK_NOFOLLOW)
OLD_STAT(__fxstatat, b, c, d, e)

/* With no dlsym, since an allocator asks for its settings before it can serve one. */
DEFINE(getenv, note('e', 0, (char *)a); return (long)variable(environ, (char *)a);)

/* The loader of another processor's program would complain of this library, in the program's own output. */
static int is_foreign(const char *path) {
  unsigned char head[20] = {0};
  long file = strchr(path, '/') ? syscall(SYS_openat, HERE, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (file >= 0) syscall(SYS_read, file, head, sizeof head), syscall(SYS_close, file);
  return !memcmp(head, "\177ELF", 4) && (head[4] != 2 || head[18] != MACHINE);
}

static size_t count_of(char **all) {
  size_t count = 0;
  while (all && all[count]) count++;
  return count;
}

static long starting(long program, char **words, char **given, char **kept) {
  const char *path = (char *)program;
  int drops = seen && is_foreign(path);
  char **end = kept, *preload = variable(given, "LD_PRELOAD"), *own = variable(given, "TRIMTAB_TRACER");
  for (char **each = given; each && *each; each++)
    if (!drops || strncmp(*each, "LD_PRELOAD=", 11)) *end++ = *each;
  *end = 0;
  int follows = !drops && preload && own && strstr(preload, own) && variable(given, "TRIMTAB_TRACE");
  note(follows ? 'x' : '?', strchr(path, '/') ? HERE : 0, path);
  for (; words && *words; words++) { /* all that is known of a program that can't be watched */
    char *name = strrchr(*words, '=') ? strrchr(*words, '=') + 1 : *words;
    if (*name != '-' && strlen(name) < 1024) note('a', HERE, name);
  }
  return (long)kept;
}

#define START(name, path, words, given, call)                        \
  DEFINE(name, char *kept[count_of((char **)given) + 1];             \
         long env = starting(path, (char **)words, (char **)given, kept); return call;)
START(execve, a, b, c, NEXT(execve)(a, b, env, 0, 0, 0))
START(execvpe, a, b, c, NEXT(execvpe)(a, b, env, 0, 0, 0))
START(execv, a, b, environ, NEXT(execve)(a, b, env, 0, 0, 0))
START(execvp, a, b, environ, NEXT(execvpe)(a, b, env, 0, 0, 0))
START(posix_spawn, b, e, f, NEXT(posix_spawn)(a, b, c, d, e, env))
START(posix_spawnp, b, e, f, NEXT(posix_spawnp)(a, b, c, d, e, env))

static void note_key(char *key, const char *name) {
  uint64_t hash = note('o', HERE, name);
  for (int i = 0; i < 16; i++) key[i] = "0123456789abcdef"[hash >> (60 - 4 * i) & 15];
}

/* A process works on the file that its -o names, and its children do too, until one of them compiles. */
static void find_output(int count, char **words, char *inherited) {
  char *named = 0, *source = 0, object[256];
  int compiles = 0;
  for (int i = 1; i < count; i++)
    if (!strcmp(words[i], "-c")) compiles = 1;
    else if (!strcmp(words[i], "-o")) named = words[++i];
    else if (*words[i] != '-' && strstr(words[i], ".c") && !strchr(words[i], ' ')) source = words[i];
  if (compiles && !named && source) {
    source = strrchr(source, '/') ? strrchr(source, '/') + 1 : source;
    if (strchr(source, '.') && strlen(source) < 250)
      strcpy(strrchr(named = strcpy(object, source), '.'), ".o");
  }
  if (named && (compiles || !strcmp(inherited, NO_OUTPUT))) note_key(inherited, named);
  memcpy(output, inherited, 16);
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused) {
  if (strchr(library->dlpi_name, '/')) note('r', HERE, library->dlpi_name), note('m', HERE, library->dlpi_name);
  return 0;
}

/* The loader opens its files by itself. */
__attribute__((destructor)) static void note_libraries(void) { dl_iterate_phdr(note_library, 0); }
DEFINE(dlclose, note_libraries(); return NEXT(dlclose)(a, b, c, d, e, f);)

__attribute__((constructor)) static void start(int count, char **words) {
  NEXT(execve), NEXT(execvpe), NEXT(open), NEXT(open64); /* dlsym isn't safe after vfork */
  char *path = variable(environ, "TRIMTAB_TRACE"), *inherited = variable(environ, "TRIMTAB_OUTPUT");
  if (!path || strlen(path) >= sizeof trace) return;
  int their_errno = errno;
  long file = syscall(SYS_openat, HERE, strcpy(trace, path), O_RDWR | O_CLOEXEC);
  void *table = mmap(0, SLOTS * sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  syscall(SYS_close, file);
  seen = table == MAP_FAILED ? 0 : table;
#ifdef __GLIBC__ /* no other C library gives a constructor the arguments */
  if (seen && inherited && strlen(inherited) == 16 && dlsym(RTLD_DEFAULT, "gnu_get_libc_version"))
    find_output(count, words, inherited);
#endif
  char program[4000] = {0};
  syscall(SYS_readlinkat, HERE, "/proc/self/exe", program, sizeof program - 1);
  note_key(process, program);
  note('r', 0, program), note('m', 0, program);
  note_libraries();
  errno = their_errno;
}
