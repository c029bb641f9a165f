#include <pthread.h>

#include "driver.h"
#include "log.h"

enum { WORKERS = 2, FEWEST_SHARED_ROWS = 32 };

typedef struct {
  const Kernel *kernel;
  const Operands *operands;
  int first;
} Share;

static void *work(void *argument) {
  const Share *share = argument;
  for (int row = share->first; row < share->operands->out->rows; row += WORKERS)
    share->kernel->row(share->operands, row);
  return NULL;
}

static const char *dispatch(const Kernel *kernel, const Operands *operands) {
  if (operands->out->rows < FEWEST_SHARED_ROWS) return sync_driver.dispatch(kernel, operands);
  LOG("threads: sharing %d rows of %s", operands->out->rows, kernel->name);
  pthread_t threads[WORKERS];
  Share shares[WORKERS];
  int started = 0;
  for (; started < WORKERS; started++) {
    shares[started] = (Share){kernel, operands, started};
    if (pthread_create(&threads[started], NULL, work, &shares[started])) break;
  }
  for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
  return started == WORKERS ? NULL : "could not start a thread";
}

const Driver threads_driver = {"threads", dispatch};
