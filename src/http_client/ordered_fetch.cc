#include "http_client/ordered_fetch.h"

#include <deque>
#include <future>

#include "base/child_context.h"
#include "base/handle.h"

namespace penstock::http_client {

Result<> FetchInOrder(Client& client, size_t request_count, size_t max_concurrency,
                      const std::function<Request(size_t index)>& make_request,
                      const std::function<Result<bool>(size_t index, Response)>& consume_response,
                      const Context& context) {
  ChildContext child_context(context);
  std::deque<std::future<Result<Response>>> pending_responses;
  const ScopeExit cancel_pending(
      [&] { child_context.Stop(); });  // Runs before the futures are awaited.

  for (size_t index = 0, started_count = 0; index < request_count; ++index) {
    for (; started_count < request_count && pending_responses.size() < max_concurrency;
         ++started_count) {
      pending_responses.push_back(
          std::async(std::launch::async, [&, next_request = make_request(started_count)] {
            return client.FetchResponse(next_request, child_context.context());
          }));
    }
    Result<Response> response = pending_responses.front().get();
    pending_responses.pop_front();
    if (!response) return std::unexpected(std::move(response).error());
    if (!TRY(consume_response(index, *std::move(response)))) break;
  }
  return {};
}

}  // namespace penstock::http_client
