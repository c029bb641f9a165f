/* flush_on_exit.c as a library that training runs preload. It sees the calls of a program that is not instrumented
 * itself, such as an interpreter. It also stands in for BOLT's instrumented files, into which nothing can be linked:
 * those that write under the folder TRIMTAB_BOLT_COUNTS. */
#define PRELOADED
#include "flush_on_exit.c"

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static __typeof__(execvpe) *next_execvpe; /* dlsym isn't safe after vfork */

int execvpe(const char *name, char *const *words, char *const *env) {
  REPLACING((next_execvpe ?: NEXT(execvpe))(name, words, env))
}

int fexecve(int file, char *const *words, char *const *env) { REPLACING(NEXT(fexecve)(file, words, env)) }

/* Its parent leaves by an _exit inside the C library. */
int daemon(int keep_folder, int keep_files) { DEPARTING(1, NEXT(daemon)(keep_folder, keep_files)) }

__attribute__((constructor)) static void find_next(void) { next_execvpe = NEXT(execvpe); }

static char *writers[1024]; /* BOLT points a file's DT_FINI at the function that writes its counts */
static int writer_count;

static void write_bolts(void) {
  for (int i = 0; i < writer_count; i++) ((void (*)(void))writers[i])();
}

/* BOLT's runtime, which ends at that function, takes a lock at each indirect call. Writing would wait for it. */
static int is_outside_runtime(void *context) {
#ifdef __x86_64__
  char *address = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
  char *address = (char *)((ucontext_t *)context)->uc_mcontext.pc;
#endif
  for (int i = 0; i < writer_count; i++)
    if (writers[i] - 0x5000 < address && address < writers[i] + 0x2000) return 0;
  return 1;
}

/* Such a file has a second segment of code, and holds the name of the file to write. */
static int find_writer(struct dl_phdr_info *file, size_t size, void *folder) {
  const ElfW(Phdr) *part, *end = file->dlpi_phdr + file->dlpi_phnum;
  ElfW(Dyn) *tag = 0;
  int code_segments = 0, names_folder = 0;
  for (part = file->dlpi_phdr; part < end; part++) code_segments += part->p_type == PT_LOAD && part->p_flags & PF_X;
  for (part = file->dlpi_phdr; part < end && code_segments > 1; part++) {
    char *start = (char *)file->dlpi_addr + part->p_vaddr;
    if (part->p_type == PT_DYNAMIC) tag = (ElfW(Dyn) *)start;
    if (part->p_type == PT_LOAD && part->p_flags & PF_W)
      names_folder |= memmem(start, part->p_filesz, folder, strlen(folder)) != 0;
  }
  for (; names_folder && tag && tag->d_tag != DT_NULL; tag++)
    if (tag->d_tag == DT_FINI) writers[writer_count++] = (char *)file->dlpi_addr + tag->d_un.d_ptr;
  return writer_count == sizeof writers / sizeof *writers;
}

static void find_writers(void) {
  static char *folder;
  if (!folder && !(folder = getenv("TRIMTAB_BOLT_COUNTS"))) return;
  int their_errno = errno;
  join();
  if (!*process->folder) set_folder("", folder);
  folder = process->folder; /* a program may clear its environment */
  process->shares_memory = 1; /* BOLT calls no malloc, and other threads must go on to release its locks */
  writer_count = 0;
  dl_iterate_phdr(find_writer, folder);
  self.write = writer_count ? write_bolts : 0, self.can_write_at = is_outside_runtime;
  update();
  errno = their_errno;
}

__attribute__((constructor)) static void at_start(void) { find_writers(); }

/* glibc's start-up code calls this in each file that is loaded. To wrap dlopen would change where it searches. */
void __gmon_start__(void) { find_writers(); }

int dlclose(void *library) {
  int result = NEXT(dlclose)(library);
  find_writers();
  return result;
}
