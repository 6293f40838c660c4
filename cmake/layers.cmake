# Precompiles the standard library and JSON headers once for all targets.
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/precompiled.cc CONTENT "")
add_library(precompiled OBJECT ${CMAKE_BINARY_DIR}/generated/precompiled.cc)
target_precompile_headers(precompiled PRIVATE
  <algorithm> <chrono> <condition_variable> <expected> <filesystem> <format> <functional> <map>
  <memory> <mutex> <nlohmann/json.hpp> <optional> <ranges> <set> <span> <stop_token> <string>
  <thread> <unordered_map> <vector>)

add_custom_target(unit_tests)

# Records that the sources at `path`, a directory or one file, belong to `target` and may include
# the headers of the targets in ARGN. scripts/check-includes reads the records.
function(penstock_record_dependencies path target)
  cmake_path(ABSOLUTE_PATH path NORMALIZE)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${path})
  list(JOIN ARGN " " dependencies)
  file(APPEND ${PENSTOCK_DEPENDENCY_FILE} "${path} ${target} ${dependencies}\n")
endfunction()
set(PENSTOCK_DEPENDENCY_FILE ${CMAKE_BINARY_DIR}/dependencies.txt)
file(WRITE ${PENSTOCK_DEPENDENCY_FILE} "")

# Sets `output` to the files below the current directory that match the globs in ARGN, except those
# in a subdirectory that has its own CMakeLists.txt.
function(penstock_list_files output)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  file(GLOB_RECURSE nested_lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(nested_list IN LISTS nested_lists)
    cmake_path(GET nested_list PARENT_PATH directory)
    list(TRANSFORM ARGN PREPEND ${directory}/ OUTPUT_VARIABLE nested_globs)
    file(GLOB_RECURSE nested_files ${nested_globs})
    list(REMOVE_ITEM files ${nested_files})
  endforeach()
  set(${output} ${files} PARENT_SCOPE)
endfunction()

# Defines the library `name` from the current directory's sources, and a test program from its
# *_test.cc files. USES lists every target whose headers the sources include, and the external
# libraries; TEST_USES lists what only the tests need. Files named *main.cc are left to
# penstock_program and penstock_module. A Markdown or SQL file of the directory can be included as a
# string literal: "<path below src>.inc". SOURCES adds generated files, and EXCLUDE omits files.
function(penstock_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;TEST_USES;SOURCES;EXCLUDE")
  penstock_list_files(sources *.cc)
  list(REMOVE_ITEM sources ${layer_EXCLUDE})
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "(_test|main)\\.cc$")

  penstock_record_dependencies(${CMAKE_CURRENT_SOURCE_DIR} ${name} ${layer_USES})
  add_library(${name} STATIC ${sources} ${layer_SOURCES})
  target_link_libraries(${name} PUBLIC ${layer_USES})
  target_precompile_headers(${name} REUSE_FROM precompiled)

  penstock_list_files(text_files *.md *.sql)
  foreach(text_file IN LISTS text_files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${text_file})
    file(READ ${text_file} content)
    file(RELATIVE_PATH include_path ${PROJECT_SOURCE_DIR}/src ${text_file})
    file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/${include_path}.inc
      CONTENT "R\"embedded(@content@)embedded\"" @ONLY)
  endforeach()

  foreach(test IN LISTS tests)
    penstock_record_dependencies(${test} ${name}_test ${name} ${layer_USES} ${layer_TEST_USES})
  endforeach()
  if(tests)
    add_executable(${name}_test EXCLUDE_FROM_ALL ${tests})
    target_link_libraries(${name}_test PRIVATE ${name} ${layer_TEST_USES} gtest gtest_main)
    target_precompile_headers(${name}_test REUSE_FROM precompiled)
    # At -O2, GCC reports false positives in test code that constructs its own inputs.
    target_compile_options(${name}_test PRIVATE -Wno-error)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/unit)
    add_dependencies(unit_tests ${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()

# Defines the executable `name` from the single file `source`.
function(penstock_program name source)
  cmake_parse_arguments(PARSE_ARGV 2 program "" "OUTPUT_DIRECTORY" "USES")
  penstock_record_dependencies(${source} ${name} ${program_USES})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${program_USES})
  target_precompile_headers(${name} REUSE_FROM precompiled)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${program_OUTPUT_DIRECTORY})
endfunction()

# Builds the current directory's module_main.cc as libexec/penstock/modules/<name>.so, which is
# loaded on first use because its libraries would slow every start of the program.
function(penstock_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES")
  penstock_record_dependencies(module_main.cc module_${name} ${module_USES})
  add_library(module_${name} MODULE module_main.cc)
  target_link_libraries(module_${name} PRIVATE ${module_USES})
  target_link_options(module_${name} PRIVATE -Wl,--no-undefined)
  target_precompile_headers(module_${name} REUSE_FROM precompiled)
  set_target_properties(module_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} DEFINE_SYMBOL ""
    LIBRARY_OUTPUT_DIRECTORY ${PENSTOCK_LIBEXEC}/modules)
endfunction()

# Writes `std::vector<TYPE> penstock::FUNCTION()`, which collects what each
# `penstock::SCOPE::<name>::Declare()` returns, so that no manual list is needed. Static registration
# would do the same, but the linker may drop it.
function(penstock_registry output)
  cmake_parse_arguments(PARSE_ARGV 1 registry "" "FUNCTION;TYPE;HEADER;SCOPE" "FILES")
  list(FILTER registry_FILES EXCLUDE REGEX "_test\\.cc$")
  foreach(file IN LISTS registry_FILES)
    cmake_path(GET file STEM name)
    string(APPEND declarations
      "namespace ${registry_SCOPE}::${name} { std::vector<${registry_TYPE}> Declare(); }\n")
    string(APPEND calls
      "  for (auto& one : ${registry_SCOPE}::${name}::Declare()) all.push_back(std::move(one));\n")
  endforeach()
  set(file ${CMAKE_BINARY_DIR}/generated/${registry_FUNCTION}.cc)
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT "#include \"@registry_HEADER@\"
namespace penstock {
@declarations@std::vector<@registry_TYPE@> @registry_FUNCTION@() {
  std::vector<@registry_TYPE@> all;
@calls@  return all;
}
}
")
  set(${output} ${file} PARENT_SCOPE)
endfunction()

enable_testing()
