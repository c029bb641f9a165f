#ifndef TINYVM_LOG_H
#define TINYVM_LOG_H

#include <stdbool.h>

#include "tensor.h"

/* Logging is off until log_enable. Defining NO_LOGGING leaves it out of the build. */
void log_enable(void);
bool log_enabled(void);
void log_write(const char *format, ...);
void log_tensor(const char *name, const Tensor *tensor);

#ifdef NO_LOGGING
#define LOG(...) ((void)0)
#define LOG_TENSOR(name, tensor) ((void)0)
#else
#define LOG(...) (log_enabled() ? log_write(__VA_ARGS__) : (void)0)
#define LOG_TENSOR(name, tensor) (log_enabled() ? log_tensor(name, tensor) : (void)0)
#endif

#endif
