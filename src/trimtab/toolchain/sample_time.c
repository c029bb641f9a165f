/* Preloaded into a benchmark and all that it starts. At each clock tick that finds a thread in its own code
 * rather than the kernel's, it adds "PID ADDRESS" to the file TRIMTAB_SAMPLES. Before the first sample in a
 * mapping it adds "PID " and that mapping's line from /proc/self/maps. Nothing is left to write at exit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if defined __x86_64__
#define ADDRESS(context) (context)->uc_mcontext.gregs[REG_RIP]
#elif defined __aarch64__
#define ADDRESS(context) (context)->uc_mcontext.pc
#else
#error "the sampler knows only x86-64 and AArch64"
#endif

/* It is ignored by default, so a program that resets its handlers loses samples, not its life. */
#define TICK SIGURG
/* Linux's clock for the calling thread's user time (MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_VIRT)). It stands
 * still in system calls, page faults and sleep, so none of those is charged to the code that caused it. */
#define USER_TIME ((clockid_t)-3)
#define RANGES 32
#define LONGEST_LINE 1024

static char samples[4096];
static pthread_key_t at_thread_exit;
static unsigned unloads;
static __thread __attribute__((tls_model("initial-exec"))) struct {
  int timer;
  unsigned unloads, count;
  struct range { uintptr_t start, end; } logged[RANGES];
} self;

/* The handler's helpers use bare system calls: those are safe in a signal, and no cancellation points. */

static char *put_hex(char *at, uintptr_t value, char after) {
  for (int shift = 60; shift >= 0; shift -= 4) *at++ = "0123456789abcdef"[value >> shift & 15];
  *at = after;
  return at + 1;
}

static uintptr_t take_hex(const char **at) {
  uintptr_t value = 0;
  for (char c; (c = *(*at)++) >= '0';) value = value << 4 | (c <= '9' ? c - '0' : c - 'a' + 10);
  return value;
}

static int is_logged(uintptr_t address) {
  if (self.unloads != unloads) self.unloads = unloads, self.count = 0;
  for (unsigned i = 0; i < self.count && i < RANGES; i++)
    if (self.logged[i].start <= address && address < self.logged[i].end) return 1;
  return 0;
}

/* Copies the line of the mapping that holds the address, and gives its length. */
static size_t find_mapping(uintptr_t address, char *line) {
  long maps = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), got;
  size_t length = 0, found = 0;
  char chunk[512];
  while (!found && (got = syscall(SYS_read, maps, chunk, sizeof chunk)) > 0)
    for (long i = 0; i < got && !found; i++) {
      if (length < LONGEST_LINE) length++;
      if ((line[length - 1] = chunk[i]) != '\n') continue;
      const char *at = line;
      uintptr_t start = take_hex(&at), end = take_hex(&at);
      if (start <= address && address < end) {
        self.logged[self.count++ % RANGES] = (struct range){start, end};
        found = length;
      }
      length = 0;
    }
  syscall(SYS_close, maps);
  return found;
}

static void take_sample(int number, siginfo_t *info, void *context) {
  if (info->si_code != SI_TIMER) return;
  int their_errno = errno;
  uintptr_t address = ADDRESS((ucontext_t *)context), pid = syscall(SYS_getpid);
  char text[LONGEST_LINE + 64], *end = text;
  if (!is_logged(address)) {
    char *line = put_hex(text, pid, ' ');
    size_t length = find_mapping(address, line);
    if (length) end = line + length;
  }
  end = put_hex(put_hex(end, pid, ' '), address, '\n');
  /* Opened each time, since a program may close descriptors that it doesn't know. */
  long file = syscall(SYS_openat, AT_FDCWD, samples, O_WRONLY | O_APPEND | O_CLOEXEC);
  syscall(SYS_write, file, text, end - text);
  syscall(SYS_close, file);
  errno = their_errno;
}

/* A timer for each thread: before Linux 6.3, a process's timer favours its main thread. Unlike setitimer's,
 * these end at exec. Their period is under any kernel's tick, so each tick in user mode gives one sample. */
static void start_timer(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK};
#ifdef sigev_notify_thread_id
  event.sigev_notify_thread_id = syscall(SYS_gettid);
#else
  event._sigev_un._tid = syscall(SYS_gettid);
#endif
  self.count = 0;
  if (syscall(SYS_timer_create, USER_TIME, &event, &self.timer)) return;
  pthread_setspecific(at_thread_exit, &self);
  sigset_t tick;
  sigemptyset(&tick);
  sigaddset(&tick, TICK);
  pthread_sigmask(SIG_UNBLOCK, &tick, NULL); /* thread pools often start with every signal blocked */
  syscall(SYS_timer_settime, self.timer, 0, &(struct itimerspec){{0, 100000}, {0, 100000}}, NULL);
}

static void stop_timer(void *unused) { syscall(SYS_timer_delete, self.timer); }

/* Another library's constructor may start a thread before this one's has run. */
static void set_up(void) {
  const char *path = getenv("TRIMTAB_SAMPLES");
  if (!path || strlen(path) >= sizeof samples || pthread_key_create(&at_thread_exit, stop_timer)) return;
  strcpy(samples, path);
  struct sigaction ours = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
  sigaction(TICK, &ours, NULL);
  pthread_atfork(NULL, NULL, start_timer);
}

__attribute__((constructor)) static void sample_this_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  if (*samples) start_timer();
}

struct start { void *(*routine)(void *), *argument; };

static void *run_thread(void *given) {
  struct start start = *(struct start *)given;
  free(given);
  sample_this_thread();
  return start.routine(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*routine)(void *), void *argument) {
  __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
  struct start *start = malloc(sizeof *start);
  if (!start) return EAGAIN;
  *start = (struct start){routine, argument};
  int error = next(thread, options, run_thread, start);
  if (error) free(start);
  return error;
}

/* The next library may be loaded at the same addresses. */
int dlclose(void *library) {
  __typeof__(dlclose) *next = dlsym(RTLD_NEXT, "dlclose");
  int result = next(library);
  __atomic_add_fetch(&unloads, 1, __ATOMIC_RELAXED);
  return result;
}
