penstock_layer(services_testing USES access base catalog connector_api engine_client results
  secrets services_connections sql workspace)
# Only unit tests link this library.
set_target_properties(services_testing PROPERTIES EXCLUDE_FROM_ALL ON)
