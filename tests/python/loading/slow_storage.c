// Preloaded into a process, makes each opening of a JPEG take 10 ms, as a file server's might.

#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  if (strstr(path, ".jpg") != NULL) usleep(10000);
  return openat(AT_FDCWD, path, flags, mode);
}
