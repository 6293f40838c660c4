#include "server/console/assets.h"

#include <algorithm>

namespace penstock {
namespace {

using namespace std::string_view_literals;

struct Asset {
  std::string_view path;
  std::string_view content_type;
  std::string_view bytes;
};

constexpr Asset kAssets[] = {
#include "server/console/assets.inc"
};

// The component library writes its theme into <style> elements.
constexpr std::string_view kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

}  // namespace

WebResponse ServeAsset(const WebRequest& request) {
  if (request.method != "GET" && request.method != "HEAD") {
    return {.status = 405, .headers = {{"Allow", "GET, HEAD"}}};
  }
  const bool is_page = !request.path.starts_with("/assets/") && !request.path.starts_with("/.");
  const auto* asset =
      std::ranges::find(kAssets, is_page ? "/index.html"sv : request.path, &Asset::path);
  if (asset == std::end(kAssets)) return {.status = 404};

  WebResponse response{.content_type = std::string(asset->content_type),
                       .body = std::string(asset->bytes)};
  if (is_page) {
    response.headers.emplace_back("Content-Security-Policy", kPagePolicy);
  } else {
    // The file name includes a content hash, so the response can be cached indefinitely.
    response.headers.emplace_back("Cache-Control", "public, max-age=31536000, immutable");
  }
  return response;
}

}  // namespace penstock
