penstock_layer(services_search USES access api base catalog cryptography dispatch search
  services_connections services_lineage sql workspace TEST_USES services_testing)
