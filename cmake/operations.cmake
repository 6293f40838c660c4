# Generates the registration of operations and handlers from file names: api/<area>/<stem>.h
# declares `api::k<Stem>`, and handlers/<area>/<stem>.cc defines `handlers::Handle<Stem>`.

# Sets `output` to the "<area>/<stem>" of each operation in the areas that match `area_glob`.
function(penstock_list_operations output area_glob)
  set(root ${PROJECT_SOURCE_DIR}/src/api)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/${area_glob}/*.h)
  list(TRANSFORM headers REPLACE "\\.h$" "")
  foreach(header IN LISTS headers)
    if(header MATCHES "types$" AND NOT EXISTS ${PROJECT_SOURCE_DIR}/src/handlers/${header}.cc)
      list(REMOVE_ITEM headers ${header})
    endif()
  endforeach()
  set(${output} ${headers} PARENT_SCOPE)
endfunction()

# Sets `output` to the file name of `path` in CamelCase: "jobs/jobs_list" gives "JobsList".
function(penstock_convert_to_camel_case output path)
  cmake_path(GET path FILENAME stem)
  string(REPLACE "_" ";" words ${stem})
  foreach(word IN LISTS words)
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 suffix)
    string(TOUPPER ${initial} initial)
    string(APPEND camel_case ${initial}${suffix})
  endforeach()
  set(${output} ${camel_case} PARENT_SCOPE)
endfunction()

# Generates the definition of `api::ListOperations`, and sets `output` to its file.
function(penstock_generate_operation_list output)
  penstock_list_operations(operations *)
  list(LENGTH operations operation_count)
  foreach(operation IN LISTS operations)
    penstock_convert_to_camel_case(symbol ${operation})
    string(APPEND includes "#include \"api/${operation}.h\"\n")
    string(APPEND entries "  MakeOperationInfo(k${symbol}),\n")
  endforeach()
  set(file ${CMAKE_BINARY_DIR}/generated/api/operation_list.cc)
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT [[
#include "api/registry.h"
@includes@
namespace penstock::api {
constexpr std::array<OperationInfo, @operation_count@> kOperationList = {
@entries@};
static_assert(!HasDuplicateNames(kOperationList), "Two operations or tools have the same name");
std::span<const OperationInfo> ListOperations() { return kOperationList; }
}
]])
  set(${output} ${file} PARENT_SCOPE)
endfunction()

# Defines the library handlers_<area> for the current directory. Its handlers are compiled as one
# generated translation unit, which also registers them, because the fixed cost of a translation
# unit exceeds that of a typical handler. USES is as for penstock_layer.
function(penstock_handlers)
  cmake_parse_arguments(PARSE_ARGV 0 handlers "" "" "USES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME area)
  penstock_convert_to_camel_case(area_symbol ${area})
  penstock_list_operations(operations ${area})
  foreach(operation IN LISTS operations)
    penstock_convert_to_camel_case(symbol ${operation})
    list(APPEND handler_files ${PROJECT_SOURCE_DIR}/src/handlers/${operation}.cc)
    string(APPEND includes "#include \"handlers/${operation}.cc\"\n")
    string(APPEND calls
      "  dispatcher.RegisterHandler(api::k${symbol}, Handle${symbol}, dependencies);\n")
  endforeach()
  set(file ${CMAKE_BINARY_DIR}/generated/handlers/${area}.cc)
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT [[
#include "dispatch/dispatcher.h"
@includes@
namespace penstock::handlers {
void Register@area_symbol@Area(Dispatcher& dispatcher, const Dependencies& dependencies) {
@calls@}
}
]])
  penstock_layer(handlers_${area} SOURCES ${file} EXCLUDE ${handler_files} USES ${handlers_USES})

  # This target is not built by default. It gives each handler file an entry in
  # compile_commands.json, for clang-tidy and editors.
  add_library(handlers_${area}_files OBJECT EXCLUDE_FROM_ALL ${handler_files})
  target_link_libraries(handlers_${area}_files PRIVATE ${handlers_USES})
  target_precompile_headers(handlers_${area}_files REUSE_FROM precompiled)
endfunction()

# Generates the definition of `RegisterHandlers`. Sets `output` to its file, and `output_targets` to
# the libraries that it calls.
function(penstock_generate_handler_registration output output_targets)
  penstock_list_operations(areas *)
  list(TRANSFORM areas REPLACE "/.*" "")
  list(REMOVE_DUPLICATES areas)
  foreach(area IN LISTS areas)
    penstock_convert_to_camel_case(symbol ${area})
    string(APPEND declarations "void Register${symbol}Area(Dispatcher&, const Dependencies&);\n")
    string(APPEND calls "  handlers::Register${symbol}Area(dispatcher, dependencies);\n")
  endforeach()
  set(file ${CMAKE_BINARY_DIR}/generated/broker/handler_registration.cc)
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT [[
#include "broker/services.h"
namespace penstock {
namespace handlers {
@declarations@}
void RegisterHandlers(Dispatcher& dispatcher, const Dependencies& dependencies) {
@calls@}
}
]])
  list(TRANSFORM areas PREPEND handlers_)
  set(${output} ${file} PARENT_SCOPE)
  set(${output_targets} ${areas} PARENT_SCOPE)
endfunction()
