#pragma once

#include "api/files/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<DirectoryRequest, DirectoryResponse> kFilesList{{
    .name = "files.list",
    .is_audited = false,
}};

}  // namespace penstock::api
