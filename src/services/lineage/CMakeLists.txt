penstock_layer(services_lineage USES access api base catalog columnar cryptography engine_client
  results storage workspace TEST_USES services_testing)
