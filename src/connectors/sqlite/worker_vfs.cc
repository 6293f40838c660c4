#include "connectors/sqlite/worker_vfs.h"

#include <sqlite3.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <map>

#include "driver_host/worker.h"

// This VFS delegates reading and locking to SQLite's "unix" VFS.
namespace penstock::connectors::sqlite {
namespace {

// This path cannot exist, so SQLite's attempt to unlink it is harmless.
constexpr const char* kTemporaryPath = "/dev/null/temporary";

std::string database_path;
sqlite3_vfs* unix_vfs = nullptr;
const sqlite3_io_methods* unix_methods = nullptr;
std::map<sqlite3_file*, int64_t> temporary_file_sizes;

// The broker selects the access mode, so `flags` is ignored.
int OpenThroughBroker(const char* path, int /*flags*/, int /*mode*/) {
  const std::string_view name = path;
  if (name == kTemporaryPath) return driver_host::RequestTemporaryFile().Release();
  if (name.starts_with(database_path)) {
    return driver_host::RequestFile(name.substr(database_path.size())).Release();
  }
  errno = EACCES;
  return -1;
}

void RecordTemporarySize(sqlite3_file* file, int64_t size) {
  driver_host::AddTemporaryBytes(size - std::exchange(temporary_file_sizes[file], size));
}

int WriteTemporaryFile(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  RecordTemporarySize(file, std::max<int64_t>(temporary_file_sizes[file], offset + size));
  return unix_methods->xWrite(file, bytes, size, offset);
}

int CloseTemporaryFile(sqlite3_file* file) {
  RecordTemporarySize(file, 0);
  temporary_file_sizes.erase(file);
  return unix_methods->xClose(file);
}

int OpenSqliteFile(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags,
                   int* actual_flags) {
  if (path != nullptr) return unix_vfs->xOpen(vfs, path, file, flags, actual_flags);
  const int status = unix_vfs->xOpen(vfs, kTemporaryPath, file, flags, actual_flags);
  if (status != SQLITE_OK) return status;
  unix_methods = file->pMethods;
  static sqlite3_io_methods methods = *unix_methods;
  // With version 3 methods, the sorter extends its files without `xWrite` and memory-maps them.
  methods.iVersion = 1;
  methods.xWrite = WriteTemporaryFile;
  methods.xClose = CloseTemporaryFile;
  file->pMethods = &methods;
  return SQLITE_OK;
}

int CopyPath(sqlite3_vfs* /*vfs*/, const char* path, int size, char* out) {
  sqlite3_snprintf(size, out, "%s", path);
  return SQLITE_OK;
}

// Like the default `xAccess`, treats an empty file as absent, but does not follow symbolic links.
int CheckFileExists(sqlite3_vfs* /*vfs*/, const char* path, int /*flags*/, int* exists) {
  struct stat status{};
  *exists = lstat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > 0) ? 1 : 0;
  return SQLITE_OK;
}

// The default `xRandomness` opens /dev/urandom, and falls back to seeding random() with the time.
int ReadRandomBytes(sqlite3_vfs* /*vfs*/, int size, char* out) {
  return static_cast<int>(getrandom(out, size, 0));
}

}  // namespace

void InstallWorkerVfs(const fs::path& path) {
  if (unix_vfs != nullptr) return;
  database_path = path;
  unix_vfs = sqlite3_vfs_find("unix");
  static sqlite3_vfs vfs = *unix_vfs;
  vfs.zName = "penstock-worker";
  vfs.xOpen = OpenSqliteFile;
  vfs.xFullPathname = CopyPath;
  vfs.xAccess = CheckFileExists;
  vfs.xRandomness = ReadRandomBytes;
  vfs.xSetSystemCall(&vfs, "open", reinterpret_cast<sqlite3_syscall_ptr>(OpenThroughBroker));
  sqlite3_vfs_register(&vfs, 1);
}

}  // namespace penstock::connectors::sqlite
