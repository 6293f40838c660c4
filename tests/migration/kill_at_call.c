// Preloaded into the broker. It counts the calls that change files, by appending one byte for each
// to $CALL_LOG, and kills the process just before call number $KILL_AT_CALL.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void count_call(void) {
  static int call_count;
  if (__atomic_add_fetch(&call_count, 1, __ATOMIC_SEQ_CST) == atoi(getenv("KILL_AT_CALL"))) {
    raise(SIGKILL);
  }
  FILE* log = fopen(getenv("CALL_LOG"), "ae");
  fputc('.', log);
  fclose(log);
}

// Every wrapped function takes at most five arguments, all in integer registers.
#define WRAP(name)                                                                    \
  long wrap_##name(long a, long b, long c, long d, long e) __asm__(#name);            \
  long wrap_##name(long a, long b, long c, long d, long e) {                          \
    count_call();                                                                     \
    return ((long (*)(long, long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d, e); \
  }

WRAP(fdatasync)
WRAP(fsync)
WRAP(linkat)
WRAP(mkdirat)
WRAP(pwrite64)
WRAP(rename)
WRAP(renameat)
WRAP(sendfile)
WRAP(symlink)
WRAP(syncfs)
WRAP(unlinkat)
