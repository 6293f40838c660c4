// Linked into each program of a sanitized build, because a sandbox clears the environment.

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

const char* __asan_default_options() { return "handle_abort=1"; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }
const char* __tsan_default_options() { return "halt_on_error=1:second_deadlock_stack=1"; }

// libssh2 leaks two 48-byte blocks in a key exchange, and GIO leaks three 8-byte blocks for each
// proxy that libsecret creates. Their callers cannot free them. The fast unwinder stops at GLib's
// first frame, so the suppression names `g_malloc0`.
const char* __lsan_default_suppressions() {
  return "leak:kex_method_curve25519_key_exchange\n"
         "leak:g_malloc0\n";
}

// These libraries are not instrumented, so the atomics and futexes that order their threads are
// invisible.
const char* __tsan_default_suppressions() {
  return "race:libduckdb.so\n"
         "race:libglib-2.0.so\n"
         "race:ossl_ht_get\n";
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
