#include "connectors/redis/scan.h"

#include <cstring>

#include "base/format.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock::connectors::redis {
namespace {

constexpr size_t kMaxElements = 25'000'000;

// A set of names, stored as 128-bit digests in an open-addressing hash table.
class DigestSet {
 public:
  // Returns false if `name` is already in the set.
  Result<bool> Add(std::string_view name) {
    Digest digest = 0;
    std::memcpy(&digest, ComputeSha256(name).data(), sizeof digest);
    if (!InsertDigest(digest | Digest{1} << 127)) return false;
    if (++count_ > kMaxElements) {
      return MakeError(code::kLimitExceeded,
                       Format("The scan exceeds the limit of {} elements.", kMaxElements),
                       {"Narrow it with MATCH."});
    }
    if (count_ * 4 > slots_.size() * 3) {
      for (const Digest old_digest :
           std::exchange(slots_, std::vector<Digest>(slots_.size() * 2))) {
        if (old_digest != 0) InsertDigest(old_digest);
      }
    }
    return true;
  }

 private:
  using Digest = unsigned __int128;

  bool InsertDigest(Digest digest) {
    for (auto index = static_cast<size_t>(digest);; ++index) {
      Digest& slot = slots_[index & (slots_.size() - 1)];
      if (slot == 0 || slot == digest) return std::exchange(slot, digest) == 0;
    }
  }

  std::vector<Digest> slots_ = std::vector<Digest>(1024);
  size_t count_ = 0;
};

}  // namespace

size_t GetCursorIndex(const Command& command) {
  if (!command.front().ends_with("SCAN")) return 0;
  return command.front() == "SCAN" ? 1 : 2;
}

Result<> RunScan(Client& client, Command command, size_t values_per_element, const Visitor& visitor,
                 const Context& context) {
  const size_t cursor_index = GetCursorIndex(command);
  // The server's default COUNT is 10. A COUNT from the user comes later, and overrides this one.
  command.insert(command.begin() + cursor_index + 1, {"COUNT", "1000"});
  DigestSet seen_names;
  bool should_continue = true;
  do {
    std::string cursor;
    size_t index = 0;
    bool is_new = false;
    TRY(client.Send({&command, 1}, context));
    TRY(client.Receive(
        [&](Value value) -> Result<bool> {
          if (index++ == 0) {
            cursor = value.value_or("");
            return true;
          }
          if ((index - 2) % values_per_element == 0)
            is_new = TRY(seen_names.Add(value.value_or("")));
          if (is_new) should_continue = TRY(visitor(value));
          return should_continue;
        },
        context));
    if (cursor.empty() || (cursor != "0" && cursor == command[cursor_index])) {
      return MakeError(
          code::kQueryFailed,
          "The server returned a missing or repeated cursor, so the scan cannot finish.");
    }
    command[cursor_index] = cursor;
  } while (should_continue && command[cursor_index] != "0");
  return {};
}

}  // namespace penstock::connectors::redis
