penstock_handlers(USES access api base catalog columnar connector_api connectors demo dispatch
  secrets services_connections workspace)
