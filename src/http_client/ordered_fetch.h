#pragma once

#include <functional>

#include "http_client/client.h"

namespace penstock::http_client {

// Sends `request_count` requests, at most `max_concurrency` at a time. Passes the responses to
// `consume_response` in index order, on the calling thread, until it returns false.
Result<> FetchInOrder(Client& client, size_t request_count, size_t max_concurrency,
                      const std::function<Request(size_t index)>& make_request,
                      const std::function<Result<bool>(size_t index, Response)>& consume_response,
                      const Context& context);

}  // namespace penstock::http_client
