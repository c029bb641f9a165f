#include "driver.h"

#include <string.h>

static const Driver *const drivers[] = {
    &sync_driver,
#ifdef TINYVM_THREADS
    &threads_driver,
#endif
#ifdef TINYVM_CHECKED
    &checked_driver,
#endif
};

const Driver *driver_find(const char *name) {
  for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
    if (!strcmp(drivers[i]->name, name)) return drivers[i];
  return NULL;
}
