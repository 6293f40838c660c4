// Preloaded into the broker. It runs the shell command $COMMAND once, just before the first rename
// of a Parquet file.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int rename(const char* source, const char* destination) {
  static int has_run;
  if (strstr(source, ".parquet") && !__atomic_exchange_n(&has_run, 1, __ATOMIC_SEQ_CST) &&
      system(getenv("COMMAND")) != 0) {
    abort();
  }
  return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(source, destination);
}
