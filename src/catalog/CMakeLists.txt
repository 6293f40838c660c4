# schema/<version>/ contains the scripts that migrate the catalog from the previous version.
file(GLOB versions CONFIGURE_DEPENDS schema/*)
list(SORT versions COMPARE NATURAL)
foreach(version IN LISTS versions)
  file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${version}/*.sql)
  list(TRANSFORM scripts REPLACE "(.+)" "#include \"\\1.inc\"\n")
  string(APPEND migrations ${scripts} ",\n")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/catalog/migrations.inc CONTENT "${migrations}")

penstock_layer(catalog USES base cryptography sqlite3)
