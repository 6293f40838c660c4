#pragma once

#include <map>

#include "base/mutex.h"
#include "catalog/catalog.h"

namespace penstock {

// Returns a counter that is incremented by each change to a user, workspace or connection, and by
// each rollback. Deleting an assignment counts, because it updates the connection's revision.
uint64_t GetLookupVersion();

// Caches the rows that every call looks up, until `GetLookupVersion` changes. Thread-safe.
template <class Value>
class LookupCache {
 public:
  // `load` returns `Result<std::optional<Value>>`. A missing row is not cached, so that a client
  // cannot grow the cache by looking up arbitrary names.
  template <class Loader>
  Result<std::optional<Value>> FindOrLoad(const Catalog& catalog, std::string key, Loader load) {
    Key full_key(&catalog, std::move(key));
    // The version is read first, so that a row that changes during `load` is cached under an
    // outdated version.
    const uint64_t version = GetLookupVersion();
    MutexLock lock(mutex_);
    if (version > version_) {
      values_.clear();
      version_ = version;
    }
    if (const auto entry = values_.find(full_key); entry != values_.end()) return entry->second;
    lock.Unlock();
    auto value = load();
    lock.Lock();
    if (value && *value && version == version_) values_.emplace(std::move(full_key), **value);
    return value;
  }

 private:
  using Key = std::pair<const Catalog*, std::string>;

  Mutex mutex_;
  uint64_t version_ GUARDED_BY(mutex_) = 0;
  std::map<Key, Value> values_ GUARDED_BY(mutex_);
};

}  // namespace penstock
