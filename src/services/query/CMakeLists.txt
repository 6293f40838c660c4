penstock_layer(services_query USES access api base catalog columnar connector_api cryptography
  dispatch driver_host engine_client results services_connections services_files services_lineage
  services_search sql storage workspace TEST_USES services_testing)
