penstock_layer(dispatch USES access api base connector_api ipc workspace TEST_USES catalog
  secrets)
