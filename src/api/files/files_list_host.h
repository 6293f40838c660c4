#pragma once

#include "api/files/types.h"
#include "api/operation.h"

namespace penstock::api {

// Lists the nearest host directory at or above `path`, so that the console's file picker can open
// at a selected file.
inline constexpr Operation<DirectoryRequest, DirectoryResponse> kFilesListHost{{
    .name = "files.list_host",
    .role = RequiredRole::kAdmin,
    .is_audited = false,
}};

}  // namespace penstock::api
