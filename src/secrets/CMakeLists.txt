penstock_layer(secrets USES base catalog secret-1 gio-2.0 gobject-2.0 glib-2.0)
target_include_directories(secrets SYSTEM PRIVATE
  ${CMAKE_PREFIX_PATH}/include/libsecret-1
  ${CMAKE_PREFIX_PATH}/include/glib-2.0
  ${CMAKE_PREFIX_PATH}/lib/glib-2.0/include)
