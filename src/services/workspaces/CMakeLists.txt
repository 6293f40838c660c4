penstock_layer(services_workspaces USES access api base catalog columnar dispatch engine_client
  results services_connections services_jobs workspace TEST_USES secrets)
