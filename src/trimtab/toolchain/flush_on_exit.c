/* Linked into each instrumented module. A compiler's runtime writes its counts only at exit, so this writes them
 * where a process ends in another way: by _exit, by exec, or by a signal that asks it to. While a process has counts
 * to write, the empty file FOLDER/unwritten.ID.PROGRAM marks it, so that a mark left behind shows a loss. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#define WRITING_SECONDS 30
#define STACK_BYTES (8 << 20)
#define SET_UP_MICROSECONDS 50000 /* a forked child that used less before its exec did no work of its own */

struct module {
  struct module *next;
  void (*write)(void), (*reset)(void);
  void (*handler)(int, siginfo_t *, void *);
  int (*can_write_at)(void *context);
  struct shared *shared;
};

/* One for all the modules. It belongs to none, since any may be unloaded. */
struct shared {
  struct module *modules;
  pid_t pid; /* not that of a child of vfork, which shares this memory */
  int is_busy, is_forked, delays;
  int shares_memory; /* with the copy that writes */
  struct sigaction theirs[16]; /* what the program set, where the kernel has our handler */
  char folder[3072], mark[4096];
};

#if defined PRELOADED
#define write_counts 0
#define reset_counts 0
#elif defined __clang__ || defined RUST
/* Weak, since rustc links some programs without the runtime. */
WEAK __attribute__((visibility("hidden"))) void __llvm_profile_write_file(void), __llvm_profile_reset_counters(void);
#define write_counts __llvm_profile_write_file
#define reset_counts __llvm_profile_reset_counters
#else
void __gcov_dump(void), __gcov_reset(void);
#define write_counts __gcov_dump
#define reset_counts __gcov_reset
#endif

static struct module self __asm__("trimtab_module") __attribute__((used));
#define process (self.shared)
#define EACH_MODULE for (struct module *each = process->modules; each; each = each->next)

static void *reserve(size_t size) {
  void *start = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? 0 : start;
}

static int is_own_process(void) { return process && process->pid == getpid(); }

static int has_counts(void) {
  EACH_MODULE if (each->write) return 1;
  return 0;
}

/* Marks. Bare system calls are safe in a signal handler, and no other preloaded library sees them. */

extern char *__progname;

static void mark(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  char *at = stpcpy(stpcpy(process->mark, process->folder), "/unwritten.");
  for (uint64_t id = (uint64_t)now.tv_nsec << 32 | process->pid; id; id >>= 4) *at++ = 'a' + (id & 15);
  *stpncpy(stpcpy(at, "."), __progname, 200) = 0;
  syscall(SYS_close, syscall(SYS_openat, AT_FDCWD, process->mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
}

static void unmark(void) {
  if (*process->mark) syscall(SYS_unlinkat, AT_FDCWD, process->mark, 0);
  *process->mark = 0;
}

/* Writing. The runtimes call malloc, which a signal may have interrupted. So a copy of the process writes, with an
 * allocator of its own patched in. Should it hang or crash all the same, only the counts are lost. */

static char *spare;

static void *spare_malloc(size_t size) {
  char *block = spare + 16;
  *(size_t *)spare = size;
  spare = block + (size + 15 & ~(size_t)15);
  return block;
}

static void *spare_calloc(size_t count, size_t size) { return spare_malloc(count * size); }

static void *spare_realloc(char *old, size_t size) {
  size_t had = old ? *(size_t *)(old - 16) : 0;
  return memcpy(spare_malloc(size), old ? old : "", had < size ? had : size);
}

static void spare_free(void *block) {}

static void redirect(char *from, void *to) {
#if defined __x86_64__ || defined __aarch64__
#ifdef __x86_64__
  struct __attribute__((packed)) { uint16_t load; void *to; uint16_t go; } jump = {0xb848, to, 0xe0ff}; /* by rax */
#else
  struct { uint32_t load, go; void *to; } jump = {0x58000050, 0xd61f0200, to}; /* by x16 */
#endif
  size_t offset = (uintptr_t)from % getpagesize();
  if (mprotect(from - offset, offset + sizeof jump, PROT_READ | PROT_WRITE | PROT_EXEC)) return;
  memcpy(from, &jump, sizeof jump);
  __builtin___clear_cache(from, from + sizeof jump);
#endif
}

WEAK void _IO_list_resetlock(void);

static void use_spare_allocator(void) {
  if (!(spare = reserve(1 << 30))) return;
  redirect((char *)malloc, spare_malloc), redirect((char *)calloc, spare_calloc);
  redirect((char *)realloc, spare_realloc), redirect((char *)free, spare_free);
  if (_IO_list_resetlock) _IO_list_resetlock(); /* another thread may have been in fopen */
}

#ifdef __GLIBC__
int __sigaction(int, const struct sigaction *, struct sigaction *);
#else
#define __sigaction sigaction
#endif

static void allow_default(int number) {
  sigset_t only;
  sigemptyset(&only), sigaddset(&only, number);
  __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, 0);
  pthread_sigmask(SIG_UNBLOCK, &only, 0);
}

static void reset_all(void) { EACH_MODULE if (each->reset) each->reset(); }

static int write_all(void *unused) {
  allow_default(SIGALRM), alarm(WRITING_SECONDS);
  if (!process->shares_memory) use_spare_allocator();
  EACH_MODULE if (each->write) each->write();
  return 0;
}

static int write_in_copy(void) {
  char *stack = reserve(STACK_BYTES);
  if (!stack) return 0;
  /* Unlike fork, this runs no handlers and sends no SIGCHLD. qemu refuses it without. */
  int status = 1, copy = clone(write_all, stack + STACK_BYTES, process->shares_memory ? CLONE_VM : 0, 0);
  if (copy < 0) copy = clone(write_all, stack + STACK_BYTES, SIGCHLD, 0);
  while (copy > 0 && syscall(SYS_wait4, copy, &status, __WALL, 0) < 0 && errno == EINTR) {}
  munmap(stack, STACK_BYTES);
  return !status;
}

/* A thread that is ending the process never gives this back, so no other can end it differently. */
static sigset_t lock(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  while (__sync_lock_test_and_set(&process->is_busy, 1)) usleep(1000);
  return before;
}

static void unlock(sigset_t before) {
  __sync_lock_release(&process->is_busy);
  pthread_sigmask(SIG_SETMASK, &before, 0);
}

static void save(void) {
  if (*process->mark && write_in_copy()) unmark();
}

/* Signals. Ours stands in only for the default action, and for a handler that gives way to it after one call. */

static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

static int is_ours(void *handler) {
  if (process) EACH_MODULE if (handler == each->handler) return 1;
  return 0;
}

static void cover(int number) {
  struct sigaction now;
  int is_ending = 0;
  for (int i = 0; i < sizeof endings / sizeof *endings; i++) is_ending |= number == endings[i];
  if (!is_ending || !is_own_process() || __sigaction(number, 0, &now)) return;
  if (is_ours(now.sa_handler) || now.sa_handler == self.handler) now = process->theirs[number];
  else if (now.sa_handler == SIG_DFL || (now.sa_handler != SIG_IGN && now.sa_flags & SA_RESETHAND))
    process->theirs[number] = now;
  else return;
#ifdef __GLIBC__ /* elsewhere it can't be hidden from the program */
  if (has_counts()) now.sa_sigaction = process->modules->handler, now.sa_flags = now.sa_flags & ~SA_RESETHAND | SA_SIGINFO;
#endif
  __sigaction(number, &now, 0);
}

static int has_delayed(int number, void *context) {
  int can_write = 1, timer;
  EACH_MODULE can_write &= !each->can_write_at || each->can_write_at(context);
  if (can_write || process->delays++ > 200) return 0;
  struct sigevent again = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
  return !syscall(SYS_timer_create, CLOCK_MONOTONIC, &again, &timer) &&
         !syscall(SYS_timer_settime, timer, 0, (long[]){0, 0, 0, 100000}, 0);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  struct sigaction now, theirs = process->theirs[number];
  __sigaction(number, 0, &now);
  if (theirs.sa_handler != SIG_DFL) {
    if (is_own_process()) process->theirs[number].sa_handler = SIG_DFL;
    return theirs.sa_sigaction(number, info, context);
  }
  if (!is_ours(now.sa_handler)) return; /* a handler that was set behind our back chains to this one */
  if (is_own_process()) {
    if (has_delayed(number, context)) return;
    lock(), save();
  }
  allow_default(number), raise(number);
  if (is_own_process()) __sync_lock_release(&process->is_busy); /* a container's first process lives on */
}

#ifdef __GLIBC__
WEAK int sigaction(int number, const struct sigaction *wanted, struct sigaction *old) {
  if (__sigaction(number, wanted, old)) return -1;
  if (old && number < 16 && is_ours(old->sa_handler)) *old = process->theirs[number];
  if (wanted) cover(number);
  return 0;
}

static sighandler_t after_signal(int number, sighandler_t old) {
  if (number < 16 && is_ours(old)) old = process->theirs[number].sa_handler;
  cover(number);
  return old;
}

/* Each calls glibc's own by its other name. The second is `signal` in strict ISO C. */
WEAK sighandler_t signal(int number, sighandler_t wanted) { return after_signal(number, ssignal(number, wanted)); }
WEAK sighandler_t __sysv_signal(int number, sighandler_t wanted) {
  return after_signal(number, sysv_signal(number, wanted));
}
#endif

/* _exit and exec. */

static void leave(int status) {
  if (is_own_process()) lock(), save();
  else if (process) EACH_MODULE if (each->reset) each->write(), each->reset(); /* after vfork the parent lives on */
  for (;;) syscall(SYS_exit_group, status);
}

WEAK __attribute__((alias("leave"))) void _exit(int), _Exit(int);

static int has_worked(void) {
  struct rusage used;
  return getrusage(RUSAGE_SELF, &used) || used.ru_utime.tv_sec || used.ru_utime.tv_usec > SET_UP_MICROSECONDS;
}

/* Says whether to call `stay` if the process goes on after all. */
static int depart(int is_set_up) {
  if (!is_own_process() || !*process->mark) return 0;
  sigset_t before = lock();
  if (is_set_up && !has_worked()) unmark();
  else if (save(), !*process->mark) reset_all();
  int is_unmarked = !*process->mark;
  unlock(before);
  return is_unmarked;
}

static void stay(void) {
  int their_errno = errno;
  if (!*process->mark) mark();
  errno = their_errno;
}

#define DEPARTING(is_set_up, call)                    \
  int has_departed = depart(is_set_up), result = call; \
  if (has_departed) stay();                            \
  return result;
#define REPLACING(call) DEPARTING(process && process->is_forked, call)

static int (*next_execve)(const char *, char *const *, char *const *);

WEAK int execve(const char *path, char *const *words, char *const *env) {
  REPLACING(next_execve ? next_execve(path, words, env) : syscall(SYS_execve, path, words, env))
}
WEAK int execv(const char *path, char *const *words) { return execve(path, words, environ); }
WEAK int execvp(const char *name, char *const *words) { REPLACING(execvpe(name, words, environ)) }

#define LISTED(name, call)                                                 \
  WEAK int name(const char *path, const char *first, ...) {                \
    va_list rest;                                                          \
    int count = 1;                                                         \
    va_start(rest, first);                                                 \
    for (const char *word = first; word; count++) word = va_arg(rest, char *); \
    va_end(rest);                                                          \
    char *words[count];                                                    \
    va_start(rest, first);                                                 \
    for (int i = 0; i < count; i++) words[i] = i ? va_arg(rest, char *) : (char *)first; \
    return call;                                                           \
  }
LISTED(execl, execv(path, words))
LISTED(execlp, execvp(path, words))
LISTED(execle, execve(path, words, va_arg(rest, char **)))

/* Loading and unloading. Modules find each other by this note, since a version script may hide any symbol. */

__asm__(".pushsection .note.trimtab, \"a\", %note\n.balign 4\n.long 8, 4, 1\n.asciz \"trimtab\"\n"
        ".long trimtab_module - .\n.popsection");

static int find_process(struct dl_phdr_info *file, size_t size, void *unused) {
  static const struct { uint32_t head[3]; char name[8]; } note = {{8, 4, 1}, "trimtab"};
  for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum && !process; part++) {
    char *start = (char *)file->dlpi_addr + part->p_vaddr;
    char *found = part->p_type == PT_NOTE ? memmem(start, part->p_memsz, &note, sizeof note) : 0;
    if (found) found += sizeof note, process = ((struct module *)(found + *(int32_t *)found))->shared;
  }
  return process != 0;
}

/* After any change to the modules. */
static void update(void) {
  if (!is_own_process()) return;
  if (!has_counts()) unmark();
  else if (!*process->mark) mark();
  for (int i = 0; i < sizeof endings / sizeof *endings; i++) cover(endings[i]);
}

static void in_child(void) {
  int their_errno = errno;
#if defined __clang__ && !defined RUST
  if (self.reset) self.reset(); /* it would count its parent's work again. GCC sees to this itself. */
#endif
  if (process->pid != getpid()) {
    process->pid = getpid(), process->is_forked = 1, process->is_busy = *process->mark = 0;
    if (has_counts()) mark();
  }
  errno = their_errno;
}

static void set_folder(const char *prefix, const char *folder) {
  if (strlen(prefix) + strlen(folder) < sizeof process->folder) strcpy(stpcpy(process->folder, prefix), folder);
}

static void join(void) {
  if (self.handler) return;
  int their_errno = errno;
  self.handler = on_signal, self.write = write_counts, self.reset = reset_counts;
  next_execve = dlsym(RTLD_NEXT, "execve");
  if (!dl_iterate_phdr(find_process, 0)) {
    process = reserve(sizeof *process);
    process->pid = getpid();
  }
#ifndef PRELOADED
  set_folder(getenv("GCOV_PREFIX") ?: "", FOLDER); /* a runner sets it, for either compiler */
#endif
  self.next = process->modules, process->modules = &self;
  pthread_atfork(0, 0, in_child);
  update();
  errno = their_errno;
}

static void part(void) {
  if (!is_own_process()) return;
  sigset_t before = lock();
  struct module **link = &process->modules;
  while (*link != &self) link = &(*link)->next;
  *link = self.next;
  update();
  unlock(before);
}

/* After GCC's runtime has started, at priority 100, and after either runtime has written. */
__attribute__((used, section(".init_array.00101"))) static void (*at_load)(void) = join;
__attribute__((used, section(".fini_array.00099"))) static void (*at_unload)(void) = part;
