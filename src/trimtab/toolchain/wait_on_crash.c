/* Preloaded into a test and all that it starts. A process that is about to die of a signal leaves a file
 * named PID-SIGNAL in the folder TRIMTAB_CRASHES, and waits until trimtab has its stack and removes that. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static char folder[4000], spare_stack[1 << 16];
static unsigned long tracer;

/* Under Yama only an ancestor may attach, and the debugger is trimtab's child. */
static void admit_debugger(void) { prctl(PR_SET_PTRACER, tracer, 0, 0, 0); }

static void trimtab_crashed(int number) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d-%d", folder, (int)getpid(), number);
  close(open(path, O_CREAT | O_WRONLY, 0600));
  while (access(path, F_OK) == 0) nanosleep(&(struct timespec){0, 20000000}, NULL);
  signal(number, SIG_DFL);
  raise(number);
}

__attribute__((constructor)) static void trimtab_watch(void) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  const char *crashes = getenv("TRIMTAB_CRASHES"), *pid = getenv("TRIMTAB_PID");
  if (!crashes || !pid) return;
  snprintf(folder, sizeof folder, "%s", crashes);
  tracer = strtoul(pid, NULL, 10);
  admit_debugger();
  pthread_atfork(NULL, NULL, admit_debugger);
  /* A stack that has overflowed has no room for a handler. */
  sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
  for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
    struct sigaction old, ours = {.sa_handler = trimtab_crashed, .sa_flags = SA_ONSTACK};
    if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL) sigaction(fatal[i], &ours, NULL);
  }
}
