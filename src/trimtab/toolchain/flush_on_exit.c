/* Linked into instrumented builds only. A forked worker usually leaves by _exit, which skips the
   handler that writes its counts. Each module writes its own, then passes the call to the next. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>

long syscall(long, ...);

#ifdef __clang__
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
#define write_counts __llvm_profile_write_file
#define reset_counts __llvm_profile_reset_counters

/* A child would otherwise count its parent's work again. GCC sees to this itself. */
__attribute__((constructor)) static void reset_in_children(void) { pthread_atfork(0, 0, reset_counts); }
#else
void __gcov_dump(void);
void __gcov_reset(void);
#define write_counts __gcov_dump
#define reset_counts __gcov_reset
#endif

static void (*next_exit)(int);

__attribute__((constructor)) static void find_next_exit(void) { next_exit = dlsym(RTLD_NEXT, "_exit"); }

static void leave(int status) {
  write_counts();
  reset_counts(); /* after vfork the parent lives on with these counters */
  if (next_exit) next_exit(status);
  for (;;) syscall(SYS_exit_group, status);
}

__attribute__((weak, alias("leave"))) void _exit(int);
__attribute__((weak, alias("leave"))) void _Exit(int);
