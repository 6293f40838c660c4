# Every build configures these targets, so that the lint covers them. Only `make fuzz` builds them.
add_library(fuzz_support STATIC support.cc)
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC columnar)
target_precompile_headers(fuzz_support REUSE_FROM precompiled)

add_custom_target(fuzzers)

# Defines the program <name> from targets/<name>.cc. USES links whole targets. SOURCES compiles
# individual files of a target that would otherwise link most of the product.
function(penstock_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "USES;SOURCES")
  list(TRANSFORM fuzzer_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/)
  penstock_program(fuzz_${name} targets/${name}.cc OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin
    USES fuzz_support ${fuzzer_USES})
  target_sources(fuzz_${name} PRIVATE ${fuzzer_SOURCES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

penstock_fuzzer(sql_lexer USES connectors sql)
penstock_fuzzer(sql_guard USES connectors sql)
penstock_fuzzer(sql_parameters USES connectors sql)
penstock_fuzzer(values)
penstock_fuzzer(postgres SOURCES
  connectors/pg/binary.cc connectors/pg/decoder.cc connectors/pg/text.cc connectors/pg/types.cc)
penstock_fuzzer(mysql SOURCES connectors/mysql/rows.cc
  USES ${CMAKE_PREFIX_PATH}/lib/mariadb/libmariadb.so)
target_include_directories(fuzz_mysql SYSTEM PRIVATE ${CMAKE_PREFIX_PATH}/include/mariadb)
penstock_fuzzer(engine_wire USES engine_protocol)
penstock_fuzzer(csv USES formats_csv)
penstock_fuzzer(json_file USES formats_json)
penstock_fuzzer(xlsx USES formats_xlsx)
penstock_fuzzer(yaml USES formats_yaml)
penstock_fuzzer(crontab USES cron)
penstock_fuzzer(connection_string SOURCES
  connector_api/embedded_password.cc connector_api/keyword_string.cc connector_api/session.cc connector_api/url.cc)
penstock_fuzzer(mcp USES base ipc server_mcp)
