penstock_layer(formats_yaml USES base yaml-cpp)

penstock_program(yaml_worker worker_main.cc OUTPUT_DIRECTORY ${PENSTOCK_LIBEXEC}/workers USES
  driver_host formats_yaml)
