penstock_layer(services_diagnostics USES access api base catalog dispatch results sandbox secrets
  services_connections services_jobs workspace)
